"""Draws braitenberg.png: `python docs/images/braitenberg.py`."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from epuck_rl import randomness
from epuck_rl.robot.braitenberg import Vehicle, VehicleSettings
from epuck_rl.runs.experiment import load_experiment
from epuck_rl.runs.settings import RunSettings

# Each panel's title, vehicle, seconds, and where the lamp is moved to after them.
PANELS = [
    ("2a flees", "2a", 20, None),
    ("2b charges", "2b", 14, None),
    ("3a stops in front", "3a", 30, None),
    ("3b leaves", "3b", 30, None),
    ("4 keeps its distance", "4", 30, None),
    ("4 follows a moved lamp", "4", 30, (1.0, 0.95)),
]
STARTS = 14


def drive(simulator, vehicle, seconds):
    track = []
    for _ in range(round(seconds / vehicle.robot.period)):
        simulator.step()
        simulator.commands[0] = vehicle.step(simulator.ranges[0], simulator.light[0])
        track.append(simulator.poses[0, :2].copy())
    return np.transpose(track)


def main():
    world = load_experiment(RunSettings(task="braitenberg_4"))
    side = 2 * world.scene.lamps[0, 0]
    figure = Figure((9, 6.4), layout="constrained")
    for axes, (title, name, seconds, moved) in zip(figure.subplots(2, 3).flat, PANELS, strict=True):
        stream = randomness.stream(1, "starts")
        for seed in range(STARTS):
            simulator = world.reseeded(seed).simulator()
            simulator.teleport(0, world.scene.draw_start(stream))
            vehicle = Vehicle(world.robot, VehicleSettings(vehicle=name))
            x, y = drive(simulator, vehicle, seconds)
            if moved:
                simulator.lamps[0, :2] = moved
                x, y = drive(simulator, vehicle, seconds)
            axes.plot(x, y, color="#0072b2", linewidth=1)
            axes.plot(x[0], y[0], "o", color="#0072b2", markerfacecolor="white", markersize=4)
            axes.plot(x[-1], y[-1], "o", color="#1f2937", markersize=5)
        for lamps, fill in ((world.scene.lamps, "white"), (simulator.lamps, "#f0be28")):
            axes.plot(*lamps[0, :2], "*", color="#b8860b", markerfacecolor=fill, markersize=16)
        axes.set(title=title, xlim=(0, side), ylim=(0, side), xticks=[], yticks=[], aspect=1)
    figure.savefig(Path(__file__).with_suffix(".png"), dpi=90)


if __name__ == "__main__":
    main()
