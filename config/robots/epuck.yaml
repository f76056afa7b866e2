# An e-puck with the geometry and sensor noise of Cyberbotics' Webots model.
version: 1
name: epuck
radius: 0.037
height: 0.045
wheel_radius: 0.02
axle: 0.057
max_wheel_speed: 6.28
period: 0.064
cmd_vel_type: TwistStamped
slip: 0.1
proximity:
  topic: ps
  mounts: &ring
    - [0.030, -0.010, -17.2]
    - [0.022, -0.025, -45.9]
    - [0.0, -0.031, -90]
    - [-0.030, -0.015, -151.5]
    - [-0.030, 0.015, 151.2]
    - [0.0, 0.031, 90]
    - [0.022, 0.025, 45.8]
    - [0.030, 0.010, 17.1]
  max_range: 0.0666
  nothing: 0.07
  # The noise of the raw count, divided by the slope of the model's lookup table.
  noise: [[0, 0.00002], [0.01, 0.00007], [0.015, 0.00035], [0.02, 0.00026], [0.03, 0.00056],
          [0.04, 0.0009], [0.05, 0.0022], [0.06, 0.0014], [0.07, 0.0009]]
tof:
  topic: tof
  mounts: [[0.034, -0.0018, 0]]
  max_range: 2.0
  nothing: 2.0
  field_of_view: 0.44
  noise: [[0, 0.0032], [0.05, 0.0021], [0.2, 0.0019], [0.5, 0.0036], [1.0, 0.0101], [1.7, 0.026],
          [2.0, 0]]
light:
  topic: ls
  mounts: *ring
  dark: 1
  bright: 2
