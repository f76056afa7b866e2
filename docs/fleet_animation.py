"""Draws images/fleet.gif from a real run: `python docs/fleet_animation.py`."""

import math
from pathlib import Path

from PIL import Image, ImageDraw

from epuck_rl.fleet.journal import Journal
from epuck_rl.runs.experiment import load_experiment
from epuck_rl.runs.settings import RunSettings

CELL, SMOOTHING, FRAMES, TICKS = 72, 2, 150, 7
FLOOR, SHELF, INK, IDLE = "#fafaf7", "#c9c5ba", "#333333", "#bbbbbb"
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7")


def frame(simulation):
    warehouse, wheels = simulation.couriers.warehouse, simulation.wheels
    place, colours = warehouse.place, dict(zip(warehouse.stations, COLOURS, strict=True))
    columns, rows = (place.tiles.max(0) + 1).tolist()
    image = Image.new("RGB", (columns * CELL, rows * CELL), SHELF)
    draw = ImageDraw.Draw(image)

    def pixel(x, y):
        return x * CELL / place.cell, rows * CELL - y * CELL / place.cell

    def box(point, half):
        x, y = pixel(*point)
        return x - half * CELL, y - half * CELL, x + half * CELL, y + half * CELL

    for point in place.xy:
        draw.rectangle(box(point, 0.5), FLOOR)
    for name, cell in warehouse.stations.items():
        draw.rectangle(box(place.xy[cell], 0.48), outline=colours[name], width=CELL // 9)
    radius = warehouse.robot.radius
    for courier, (x, y, heading) in zip(simulation.couriers.all, wheels.poses(), strict=True):
        sent = None if courier.state == "idle" else courier.sent
        draw.ellipse(box((x, y), radius / place.cell), colours[sent.station] if sent else IDLE)
        nose = x + radius * math.cos(heading), y + radius * math.sin(heading)
        draw.line([pixel(x, y), pixel(*nose)], INK, CELL // 16)
        if sent and courier.fetched == sent.number:
            draw.rectangle(box((x, y), 0.13), "white", INK, 2)
    return image.reduce(SMOOTHING)


def main():
    given = {"task": "warehouse", "robots": 12, "jobs": 200, "physics": True, "seed": 2}
    simulation = load_experiment(RunSettings.from_flat(given)).simulate(Journal(None))
    frames = []
    for _ in range(FRAMES):
        for _ in range(TICKS):
            simulation.step()
        frames.append(frame(simulation))
    palette = frames[-1].quantize(32)
    first, *rest = (image.quantize(palette=palette, dither=Image.Dither.NONE) for image in frames)
    path = Path(__file__).parent / "images" / "fleet.gif"
    first.save(path, save_all=True, append_images=rest, duration=70, loop=0, optimize=True)


if __name__ == "__main__":
    main()
