"""Robot steps a second: the embedded simulator beside Enki (Debian's `python3-enki2`).

Both move e-pucks in a walled square with 20 boxes, at the same wheel speeds and step, and both are
stepped once for each tick from Python. Enki also renders each e-puck's linear camera and resolves
contact forces; ours also computes ToF and eight light sensors. Times are processor times.
"""

import json
import subprocess
import sys
import time

SIDE, CELL, PERIOD = 24, 0.115, 0.064
BOXES = [(2 + 5 * column, 3 + 5 * row) for column in range(5) for row in range(4)]
FREE = [(x, y) for x in range(1, SIDE, 2) for y in range(1, SIDE, 2) if (x, y) not in BOXES]
WHEELS = (0.08, 0.10)
CASES = {1: 20_000, 100: 300}


def timed(step, ticks):
    times = []
    for _ in range(3):
        began = time.process_time()
        for _ in range(ticks):
            step()
        times.append(time.process_time() - began)
    return min(times)


def enki(robots, ticks):
    import pyenki

    cell = 100 * CELL  # Enki counts in centimetres
    world, kept = pyenki.World(SIDE * cell, SIDE * cell), []
    for x, y in BOXES + FREE[:robots]:
        thing = pyenki.RectangularObject(cell, cell, 5, -1) if (x, y) in BOXES else pyenki.EPuck()
        thing.pos = ((x + 0.5) * cell, (SIDE - y - 0.5) * cell)
        if (x, y) not in BOXES:
            thing.leftSpeed, thing.rightSpeed = (100 * speed for speed in WHEELS)
        world.addObject(thing)
        kept.append(thing)
    return timed(lambda: world.step(PERIOD), ticks)


def ours(robots, ticks):
    from epuck_rl.simulators.base import SimulatorSettings
    from epuck_rl.simulators.embedded import EmbeddedSimulator
    from epuck_rl.world import task_file
    from epuck_rl.world.profiles import load_profile
    from epuck_rl.world.scene import Scene
    from epuck_rl.world.source import TaskSource

    rows = ["".join(".#"[(x, y) in BOXES] for x in range(SIDE)) for y in range(SIDE)]
    body = {"place": {"grid": rows}, "start": "random", "lamps": [{"at": "12,12"}]}
    scene = Scene(task_file.Scene.parse(body), TaskSource("", "", body), load_profile("epuck"))
    poses = [(*scene.place.point(spot), 0.0) for spot in FREE[:robots]]
    world = EmbeddedSimulator(scene, poses, SimulatorSettings(), seed=0)
    world.commands[:] = sum(WHEELS) / 2, (WHEELS[1] - WHEELS[0]) / scene.robot.axle
    world.step()
    return timed(world.step, ticks)


def main():
    from table import report

    peer = subprocess.check_output(["/usr/bin/python3", __file__, "enki"])
    rows = []
    for (robots, ticks), theirs in zip(CASES.items(), json.loads(peer), strict=True):
        mine = ours(robots, ticks)
        speeds = [f"{robots * ticks / seconds / 1000:,.0f}k steps/s" for seconds in (mine, theirs)]
        work = f"Embedded simulator, {robots} robot{'s' * (robots > 1)}"
        rows.append([work, speeds[0], f"Enki {speeds[1]}", f"{theirs / mine:.1f}x", "10x"])
    report("simulator", rows)


if sys.argv[1:] == ["enki"]:
    print(json.dumps([enki(*case) for case in CASES.items()]))
else:
    main()
