"""All that imports rclpy."""

import importlib.util

from epuck_rl.errors import RunError

if not importlib.util.find_spec("rclpy"):
    raise RunError(
        'this needs ROS 2: source yours, or run `pip install ".[ros]"` in the epuck_rl checkout. '
        "`epuck-rl train` works without it"
    )
