from epuck_rl.cli.console import Json, new_app
from epuck_rl.cli.launching import without_ros
from epuck_rl.cli.options import LEARNING, PLACE, with_settings
from epuck_rl.runs.settings import RunSettings

app = new_app()


@app.command()
@with_settings("task", *LEARNING, "resume", *PLACE, "physics", "home", "trace", "step", "from_bag")
def train(settings: RunSettings, as_json: Json = False) -> None:
    """Learn a task without ROS, as fast as it goes."""
    without_ros(settings, as_json)
