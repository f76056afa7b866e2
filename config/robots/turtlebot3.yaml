# A TurtleBot3 Burger with the LDS-01 lidar, as its Jazzy driver presents it.
version: 1
name: turtlebot3
radius: 0.11
height: 0.19
wheel_radius: 0.033
axle: 0.16
max_wheel_speed: 6.66
period: 0.05
cmd_vel_type: TwistStamped
base_frame: base_footprint
lidar:
  topic: scan
  mounts: [[-0.032, 0, 0]]
  beams: 360
  period: 0.2
  lag: 0.1  # half a revolution
  best_effort: true
  min_range: 0.12
  max_range: 3.5
  noise: [[0, 0.01]]
