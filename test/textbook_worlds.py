"""The textbooks' worlds as MDPs, built without the product's task files."""

import numpy as np

from epuck_rl.learning.catalogue import make_learner
from epuck_rl.learning.mdp import Mdp
from epuck_rl.runs.history import History
from epuck_rl.runs.mdp_training import train_on_mdp
from epuck_rl.runs.settings import RunSettings

UP, RIGHT, DOWN, LEFT = range(4)
MOVES = [(-1, 0), (0, 1), (1, 0), (0, -1)]
DYNA_MAZE = [".......#G", "..#....#.", "S.#....#.", "..#......", ".....#...", "........."]


def from_rows(states, actions, discount, rows, terminal, start=0, noise=None):
    """`rows` are (state, action, next state, probability, reward)."""
    names = ("state", "action", "next_state", "probability", "reward")
    columns = dict(zip(names, zip(*rows, strict=True), strict=True))
    ends = np.isin(np.arange(states), terminal)
    return Mdp.from_outcomes(
        states,
        actions,
        discount,
        **columns,
        terminal=ends,
        start=np.eye(1, states, start)[0],
        reward_noise=None if noise is None else noise * ends[list(columns["next_state"])],
    )


def cells(picture):
    """The state of each (row, column) that is not a wall."""
    free = [(r, c) for r, row in enumerate(picture) for c, tile in enumerate(row) if tile != "#"]
    return {cell: state for state, cell in enumerate(free)}


def grid(picture, discount, step=0.0, pays=None, slip=0.0):
    """S is the start, G and P end the episode, C is a cliff, and B is blocked but has a state."""
    pays = {"G": 1.0} if pays is None else pays
    state_of = cells(picture)
    tile = [picture[r][c] for r, c in state_of]
    start, rows = tile.index("S"), []
    for (r, c), state in state_of.items():
        for action in range(4):
            for turn, chance in ((0, 1 - slip), (1, slip / 2), (3, slip / 2)):
                down, right = MOVES[(action + turn) % 4]
                to = state_of.get((r + down, c + right), state)
                to = state if tile[to] == "B" else to
                reward = step + pays.get(tile[to], 0)
                if chance:
                    rows.append((state, action, start if tile[to] == "C" else to, chance, reward))
    ends = [state for state, letter in enumerate(tile) if letter in "GP"]
    return from_rows(len(tile), 4, discount, rows, ends, start)


def four_by_three(step=-0.04):
    """Its values are the utilities of Russell and Norvig's third edition."""
    return grid(["...G", ".#.P", "S..."], 1.0, step, {"G": 1, "P": -1}, slip=0.2)


def cliff():
    return grid(["." * 12] * 3 + ["S" + "C" * 10 + "G"], 1.0, -1, {"C": -99})


def double_t(ends=(0, 3, 5, 0), noise=None):
    pays = (0, 0, 0, *ends)
    rows = [(s, a, 2 * s + a + 1, 1, pays[2 * s + a + 1]) for s in range(3) for a in range(2)]
    return from_rows(7, 2, 0.9, rows, [3, 4, 5, 6], noise=noise)


def assembly_line():
    pays = (-10, 0, 0, 0, 10)
    moves = [(s, a, s + 2 * a - 1) for s in range(5) for a in range(2)]
    return from_rows(5, 2, 0.5, [(*m, 1, pays[m[2]]) for m in moves if 0 <= m[2] < 5], [], start=2)


def learner_for(name, mdp, seed=0, **settings):
    return make_learner(
        name, mdp.states, mdp.actions, mdp.discount, seed, mdp.legal, known=mdp, **settings
    )


def train(name, phases, episodes, seed=0, max_steps=100_000, **settings):
    """The learner and its history. `phases` may be one MDP."""
    phases = phases if isinstance(phases, list) else [(0, phases)]
    learner, history = (
        learner_for(name, phases[0][1], seed, **settings),
        History(phases[0][1].states),
    )
    run = RunSettings(episodes=episodes, seed=seed)
    train_on_mdp(learner, phases, history, run, max_steps, None, lambda done, total: None)
    return learner, history
