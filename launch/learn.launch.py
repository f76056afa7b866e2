"""One robot learns a task. `ros2 launch epuck_rl learn.launch.py -s` lists the arguments."""

from epuck_rl.launch_description import describe


def generate_launch_description():
    learning = ("learner", "episodes", "steps", "goal", "home", "pose_topic", "policy")
    return describe(__file__, *learning, task="double_t")
