# A real e-puck2 with a Pi-puck, as epuck_ros2_driver presents it.
version: 1
based_on: epuck
name: epuck2
axle: 0.05685
max_wheel_speed: 6.96
cmd_vel_type: Twist
cmd_vel_timeout: null  # it keeps its last speed for ever
speed_share: 0.92
slip: 1
proximity:
  min_range: 0.009
  max_range: 0.025
  nothing: 0.082
  field_of_view: 0.26
tof:
  min_range: 0.005
  max_range: 1.0
  lag: 0.03
light:
  dark: 4095
  bright: 0
