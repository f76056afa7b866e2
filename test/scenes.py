"""Scenes for the tests of Gazebo, Webots and export."""

from epuck_rl.world.profiles import load_profile
from epuck_rl.world.source import TaskSource, find_task
from epuck_rl.world.task import Task
from epuck_rl.world.task_file import TaskFile


def scene(task="double_t", robot="epuck", **changes):
    source = task if isinstance(task, TaskSource) else find_task(str(task))
    return Task(TaskFile.parse(source.body | changes), source, load_profile(robot))


def room(rows, robot="epuck"):
    return scene(TaskSource("room", "learning", {"place": {"grid": rows}}), robot, start="random")


def real(map_file):
    return scene(map_file, "turtlebot3", start="random")


def pillars(robot="epuck"):
    """So many walls that they become a mesh."""
    return room(["." * 11 if row % 2 == 0 else ".#" * 5 + "." for row in range(11)], robot)
