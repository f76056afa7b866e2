"""Webots: the world that a task becomes, and each robot's description for webots_ros2."""
