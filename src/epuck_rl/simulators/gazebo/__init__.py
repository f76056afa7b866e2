"""Gazebo: the world that a task becomes, and the simulator that steps it."""
