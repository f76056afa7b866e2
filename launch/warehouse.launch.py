"""A fleet at work. `ros2 launch epuck_rl warehouse.launch.py -s` lists the arguments."""

from epuck_rl.launch_description import describe


def generate_launch_description():
    return describe(__file__, "robots", "jobs", "allocator", "pose_topic", task="warehouse")
