"""The embedded simulator, Gazebo and Webots."""
