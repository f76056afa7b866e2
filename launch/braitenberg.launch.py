"""A Braitenberg vehicle, in real time. Add `-s` to the launch command to list the arguments."""

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument

from epuck_rl.launch_description import describe
from epuck_rl.robot.braitenberg import VehicleSettings

# One long episode, so that there is time to move the lamp and to change parameters.
WATCHABLE = {
    "speed": ("1", "Simulated seconds per second."),
    "episodes": ("1", "Episodes in all, each from a new start."),
    "seconds": ("3600", "How long an episode lasts, in the robot's time."),
}


def generate_launch_description():
    own = {name: field.description for name, field in VehicleSettings.model_fields.items()}
    own |= {name: meaning for name, (_, meaning) in WATCHABLE.items()}
    defaults = [
        DeclareLaunchArgument(name, default_value=value, description=meaning)
        for name, (value, meaning) in WATCHABLE.items()
    ]
    return LaunchDescription(
        [*defaults, *describe(__file__, task="braitenberg_4", own=own).entities]
    )
