"""The entry point. Each command is a module with a Typer `app`, imported only when it is typed."""

import importlib
import sys

from epuck_rl.errors import one_line_errors

COMMANDS = {
    "run": "Learn a task on the ROS 2 graph.",
    "train": "Learn a task without ROS, as fast as it goes.",
    "solve": "Find a task's optimal values and policy.",
    "evaluate": "Follow a saved policy without learning.",
    "sweep": "Train with many settings and seeds, and compare them.",
    "report": "Make one HTML page from runs or bags.",
    "irl": "Learn a reward from demonstrations, plan with it, and predict targets.",
    "export": "Write a task's world for Gazebo or Webots, or as a floor plan.",
    "doctor": "Check what is installed, and whether a live robot matches its profile.",
    "calibrate": "Measure one robot's wheels and sensors, and save its profile.",
    "emulate": "Stand in for a real robot, with its dialect and with faults.",
}


def main() -> None:
    command = sys.argv[1] if len(sys.argv) > 1 else ""
    with one_line_errors("epuck-rl"):
        if command in COMMANDS:
            app = importlib.import_module(f"epuck_rl.cli.{command}").app
            app(args=sys.argv[2:], prog_name=f"epuck-rl {command}")
        else:
            _list_commands()


def _list_commands() -> None:
    import typer

    app = typer.Typer(
        help="Small robots that learn by trial and error, on ROS 2.",
        add_completion=False,
        no_args_is_help=True,
        rich_markup_mode=None,
    )
    for name, summary in COMMANDS.items():
        app.command(name, help=summary, short_help=summary)(lambda: None)
    app(prog_name="epuck-rl")
