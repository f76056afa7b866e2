# The e-puck of webots_ros2_epuck.
version: 1
based_on: epuck
name: epuck_webots
max_wheel_speed: 7.536
period: 0.02
clock: simulated
cmd_vel_type: by_distribution
cmd_vel_timeout: 0.5
slip: 1
tof:
  lag: 0.02  # stamps may be a step off
