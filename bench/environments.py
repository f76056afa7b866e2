"""Our Gymnasium environments: stable-baselines3 learns one, and how fast they step.

stable-baselines3's PPO, with all its defaults, trains on LightSeeking-v0's raw sensors for 20,480
steps. It is then tested from 100 new starts, beside random actions from the same ones.

Steps a second are by processor time, with random actions and through `gymnasium.make`'s usual
wrappers. Grid4x3-v0 stands beside Gymnasium's FrozenLake-v1, a slippery grid of the same size,
alone and as 1,024 copies from `gymnasium.make_vec`.
"""

import gymnasium
import numpy as np
import table
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.env_checker import check_env

LIGHT, GRID, LAKE = "epuck_rl:LightSeeking-v0", "epuck_rl:Grid4x3-v0", "FrozenLake-v1"
STEPS, STARTS, COPIES = 20_480, 100, 1024


def test(policy):
    env, reached, total = gymnasium.make(LIGHT), 0, 0.0
    for start in range(STARTS):
        seen, terminated, truncated = env.reset(seed=10_000 + start)[0], False, False
        while not (terminated or truncated):
            seen, reward, terminated, truncated, _ = env.step(policy(seen))
            total += reward
        reached += terminated
    return reached, total / STARTS


def learning():
    torch.set_num_threads(1)
    check_env(gymnasium.make(LIGHT).unwrapped)
    model, random = PPO("MlpPolicy", gymnasium.make(LIGHT), seed=0), np.random.default_rng(0)
    model.learn(STEPS)
    trained = test(lambda seen: model.predict(seen, deterministic=True)[0])
    blind = test(lambda _: random.integers(3))
    return [
        f"stable-baselines3's PPO on LightSeeking-v0, lamps reached of {STARTS}",
        "{} (return {:.1f})".format(*trained),
        "random actions {} (return {:.1f})".format(*blind),
        f"{trained[0] - blind[0]:+d}",
        "learns",
    ]


def speed_alone(name):
    env, actions = gymnasium.make(name), np.random.default_rng(0).integers(4, size=30_000).tolist()

    def play():
        env.reset(seed=0)
        for action in actions:
            if any(env.step(action)[2:4]):
                env.reset()

    return len(actions) / table.best_time(play)


def speed_together(name):
    envs = gymnasium.make_vec(name, COPIES)
    actions = np.random.default_rng(0).integers(4, size=(100, COPIES))
    envs.reset(seed=0)
    return actions.size / table.best_time(lambda: [envs.step(row) for row in actions])


def main():
    rows = [learning()]
    for work, speed in (("one grid", speed_alone), (f"{COPIES:,} grids", speed_together)):
        ours, theirs = speed(GRID), speed(LAKE)
        figures = (f"{ours:,.0f}", f"Gymnasium's {LAKE} {theirs:,.0f}", f"{ours / theirs:.1f}x")
        rows.append([f"Environment steps a second, {work}", *figures, ""])
    table.report("environments", rows)


if __name__ == "__main__":
    main()
