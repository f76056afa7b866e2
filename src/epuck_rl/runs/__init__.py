"""Runs without ROS, and what runs leave behind: checkpoints, bags and reports."""
