"""Where jobs come from. Each is stamped with the time at which it arrives."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from epuck_rl.errors import InputError, suggestion
from epuck_rl.fleet.messages import MAX_NAME, Job, stamp_of
from epuck_rl.fleet.warehouse import Warehouse
from epuck_rl.tables import read_table

HEAVY = 2.0
MAX_SECONDS = 1e8
ALIASES = {
    **dict.fromkeys(("id", "name", "job_id"), "job"),
    **dict.fromkeys(("seconds", "arrival"), "time"),
    **{"pickup_x": "x", "column": "x", "pickup_y": "y", "row": "y", "load": "weight"},
}


def generated_jobs(warehouse: Warehouse, count: int) -> Iterator[Job]:
    """The first jobs are the same whatever the count, and whatever the allocator does."""
    file, draw, stations = warehouse.file, warehouse.draws("arrivals"), list(warehouse.stations)
    strongest, seconds = max(robot.capacity for robot in warehouse.robots), 0.0
    for number in range(count):
        station, shelf, load, gap = draw.random(4).tolist()
        if file.jobs_per_hour and number:
            seconds -= np.log1p(-gap) * 3600 / file.jobs_per_hour
        pickup = warehouse.place.xy[warehouse.shelves[int(shelf * len(warehouse.shelves))]]
        weight = min(HEAVY, strongest) if load < file.heavy else 0.0
        name = stations[int(station * len(stations))]
        yield Job(stamp_of(seconds), f"job_{number}", name, tuple(pickup.tolist()), weight)


def read_jobs(path: Path, warehouse: Warehouse) -> list[Job]:
    """The jobs in a CSV file, in order of arrival."""
    table = read_table(path, ["station"], ["job", "time", "x", "y", "weight"], ALIASES)
    if ("x" in table) != ("y" in table):
        raise InputError(f"{path}: a pickup needs both an x and a y column")
    names = table.text("job") if "job" in table else [f"job_{n}" for n in range(len(table))]
    times, weights, xs, ys = (
        table.numbers(name).tolist() if name in table else [0.0] * len(table)
        for name in ("time", "weight", "x", "y")
    )
    place, fetched = warehouse.place, "x" in table
    pickups: dict[tuple[float, float], tuple[float, ...]] = {}
    jobs: dict[str, Job] = {}
    for row, station in enumerate(table.text("station")):
        spot = xs[row], ys[row]
        try:
            if names[row] in jobs:
                raise InputError(f"job {names[row]!r:.60} is given twice")
            if len(names[row]) > MAX_NAME or min(names[row]) < " ":
                raise InputError(f"a job's name is up to {MAX_NAME} characters, all printable")
            if not 0 <= times[row] <= MAX_SECONDS or weights[row] < 0:
                raise InputError(f"time is 0 to {MAX_SECONDS:g} seconds, and weight is 0 or more")
            if fetched and spot not in pickups:
                pickups[spot] = tuple(place.xy[place.find(spot)[0]].tolist())
            known = station_named(station, warehouse.stations)
        except InputError as error:
            raise table.error(row, str(error)) from None
        stamp = stamp_of(times[row])
        jobs[names[row]] = Job(stamp, names[row], known, pickups.get(spot, ()), weights[row])
    return sorted(jobs.values(), key=lambda job: job.stamp)


def station_named(name: str, stations: dict[str, int]) -> str:
    """The station as the task spells it."""
    if name in stations:
        return name
    for known in stations:
        if known.casefold() == name.casefold():
            return known
    raise InputError(f"unknown station {name!r:.60}; {suggestion(name, stations):.200}")
