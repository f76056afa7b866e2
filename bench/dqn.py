"""DQN on CartPole-v1 beside stable-baselines3 and sbx.

All three use RL Zoo's settings for 50,000 steps: two layers of 256 units, batches of 64, and 128
updates after every 256 steps, with one-step targets and no double Q. Each run has its own process,
held to one core. Speed is steps per second of processor time, the environment included, from step
2,048 on, by when every library has compiled. A return is the mean of 20 greedy episodes after the
last step. Ours follows the running mean of its weights; the last weights' return is shown too.
One seed takes about two minutes, nearly all of it the peers'.
"""

import argparse
import multiprocessing
import os
import sys
import time

import gymnasium
import numpy as np
import table

STEPS, WARM = 50_000, 2048
TARGETS = {"stable_baselines3": 4, "sbx": 2}


def score(policy):
    env, total = gymnasium.make("CartPole-v1"), 0.0
    for episode in range(20):
        state, done = env.reset(seed=10_000 + episode)[0], False
        while not done:
            state, reward, terminated, truncated, _ = env.step(int(policy(state)))
            total, done = total + reward, terminated or truncated
    return total / 20


def ours(seed):
    from epuck_rl import make_learner

    learner = make_learner(
        *("dqn", 4, 2, 0.99, seed),
        hidden=(256, 256),
        learning_rate=2.3e-3,
        batch_size=64,
        replay_size=100_000,
        learning_starts=1000,
        train_every=256,
        updates=128,
        target_every=128,  # RL Zoo's "every 10 steps" is once between two rounds
        double=False,
        lookahead=1,
        epsilon=0.04,
        epsilon_steps=8000,
    )
    env = gymnasium.make("CartPole-v1")
    state, _ = env.reset(seed=seed)
    for step in range(1, STEPS + 1):
        if step == WARM:
            began = time.process_time()
        action = learner.act(state)
        next_state, reward, terminated, truncated, _ = env.step(action)
        learner.learn(state, action, reward, next_state, terminated)
        state = env.reset()[0] if terminated or truncated else next_state
    speed = (STEPS - WARM) / (time.process_time() - began)
    learner.configure(epsilon=0)
    return speed, score(learner.greedy), score(learner.act)


def peer(library, seed):
    model = __import__(library).DQN(
        "MlpPolicy",
        "CartPole-v1",
        policy_kwargs={"net_arch": [256, 256]},
        learning_rate=2.3e-3,
        batch_size=64,
        buffer_size=100_000,
        learning_starts=1000,
        train_freq=256,
        gradient_steps=128,
        target_update_interval=10,
        exploration_final_eps=0.04,
        exploration_fraction=0.16,
        seed=seed,
    )
    times = {}

    def watch(*_):
        if model.num_timesteps in (WARM, STEPS):
            times[model.num_timesteps] = time.process_time()
        return model.num_timesteps < STEPS

    model.learn(STEPS, callback=watch)
    speed = (STEPS - WARM) / (times[STEPS] - times[WARM])
    return speed, score(lambda state: model.predict(state, deterministic=True)[0])


def alone(work, *arguments):
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        result = pool.apply(work, arguments)
    print(work.__name__, *arguments, np.round(result), file=sys.stderr)
    return result


def returns(values):
    return f"{np.mean(values):.0f} ({', '.join(f'{value:.0f}' for value in values)})"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    seeds = parser.parse_args().seeds
    os.environ["OMP_NUM_THREADS"] = "1"
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    runs = {name: [] for name in ("ours", *TARGETS)}
    for seed in range(seeds):
        runs["ours"].append(alone(ours, seed))
        for library in TARGETS:
            runs[library].append(alone(peer, library, seed))

    speeds, greedy, last = np.transpose(runs["ours"])
    rows = []
    for library, target in TARGETS.items():
        their_speeds, theirs = np.transpose(runs[library])
        name = library.replace("_", "-")
        rows += [
            [
                "DQN on CartPole, steps a second",
                f"{np.median(speeds):,.0f}",
                f"{name} {np.median(their_speeds):,.0f}",
                f"{np.median(speeds) / np.median(their_speeds):.1f}x",
                f"{target}x",
            ],
            [
                f"DQN on CartPole, return over {seeds} seeds",
                f"{returns(greedy)}; last weights {returns(last)}",
                f"{name} {returns(theirs)}",
                f"{np.mean(greedy) - np.mean(theirs):+.0f}",
                "no worse",
            ],
        ]
    table.report("dqn", rows)


if __name__ == "__main__":
    main()
