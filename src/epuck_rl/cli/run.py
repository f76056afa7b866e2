from epuck_rl.cli.console import Json, new_app
from epuck_rl.cli.launching import on_ros
from epuck_rl.cli.options import GRAPH, LEARNING, PLACE, with_settings
from epuck_rl.runs.settings import RunSettings

app = new_app()


@app.command()
@with_settings("task", *LEARNING, "resume", *PLACE, *GRAPH, "trace", "step")
def run(settings: RunSettings, as_json: Json = False) -> None:
    """Learn a task on the ROS 2 graph."""
    on_ros(settings, as_json)
