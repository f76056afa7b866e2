"""Demonstrations from bags, and rewards on a task's own MDP."""

import math
from pathlib import Path

import numpy as np
import pytest
from bag_samples import ODOMETRY, odometry, write_bag

from epuck_rl.errors import InputError
from epuck_rl.inverse.causal import CausalLikelihood
from epuck_rl.inverse.states import episode_of, fit_states, score_states
from epuck_rl.runs.irl.on_task import EpisodeReader
from epuck_rl.runs.irl.reading import read_demonstrations
from epuck_rl.runs.irl.settings import BagSettings, FitRun

EXAMPLES = Path(__file__).parents[2] / "examples"
LINE = np.linspace((0, 0), (1, 0), 101)


def bag_of(path, points):
    stamps = 10**8 * np.arange(1, len(points) + 1)
    poses = zip(stamps.tolist(), points.tolist(), strict=True)
    return write_bag(path, (("/odom", ODOMETRY, t, odometry(t, x, y)) for t, (x, y) in poses))


def test_a_bag_is_cut_at_teleports_and_if_asked_at_rests(tmp_path):
    rest = np.repeat(LINE[-1:], 40, axis=0)
    bag = bag_of(tmp_path / "bag", np.vstack([LINE, rest, LINE[:, ::-1] + LINE[-1], LINE]))

    def ends(**settings):
        demos = read_demonstrations([bag], BagSettings(**settings))
        return [demo.points[[0, -1]].round(6).ravel().tolist() for demo in demos]

    assert ends() == [[0, 0, 1, 1], [0, 0, 1, 0]]
    assert ends(pause=3) == [[0, 0, 1, 0], [1, 0, 1, 1], [0, 0, 1, 0]]
    assert ends(origin=(5, 5, 90)) == [[5, 5, 4, 6], [5, 5, 5, 6]]


def test_a_bag_that_never_moves_is_refused(tmp_path):
    with pytest.raises(InputError, match="never move"):
        read_demonstrations([bag_of(tmp_path / "bag", 0 * LINE)], BagSettings())


def test_someone_elses_bag_is_one_level_demonstration(data):
    (demo,) = read_demonstrations([data / "bags" / "walker_2023_db3"], BagSettings())
    assert np.hypot(*np.diff(demo.points, axis=0).T).sum() == pytest.approx(1.698, abs=0.001)


@pytest.fixture(scope="module")
def slippery():
    return EpisodeReader(FitRun(task="grid_4x3"))


def test_a_learned_reward_foretells_nearly_as_well_as_the_true_one(slippery):
    mdp, rng = slippery.mdp, np.random.default_rng(0)
    true = -rng.uniform(0.2, 3, mdp.states)
    policy = CausalLikelihood(mdp, []).policy(true - math.log(4) * ~mdp.terminal)
    outcomes, episodes = mdp.matrix().toarray(), []
    for _ in range(300):
        states, actions = [rng.choice(np.flatnonzero(~mdp.terminal))], []
        while not mdp.terminal[states[-1]]:
            actions.append(rng.choice(4, p=policy[states[-1]]))
            states.append(rng.choice(mdp.states, p=outcomes[4 * states[-1] + actions[-1]]))
        episodes.append(episode_of(mdp, states, actions))
    rewards = fit_states(mdp, episodes[:200])
    ours, best = (score_states(mdp, r, episodes[200:]) for r in (rewards, true))
    assert ours["log_likelihood_per_step"] > best["log_likelihood_per_step"] - 0.02
    assert ours["log_likelihood_per_step"] > ours["random_log_likelihood_per_step"] + 0.4


def test_states_actions_and_points_give_the_same_episode(slippery, tmp_path):
    route = [
        [slippery.task.label(s) for s in range(11)].index(c) for c in ("0,2", "0,1", "0,0", "1,0")
    ]
    a, b, c, d = route
    corners = "\n".join(f"1,{x},{y}" for x, y in slippery.positions[[a, c, d]])
    for text in (
        f"demo,state,action\n1,{a},Up\n1,{b},0\n1,{c},right\n1,{d},\n",
        f"demo,state,action\n1,{a},up\n1,{b},up\n1,{c},right\n",
        f"demo,state\n1,{a}\n1,{b}\n1,{c}\n1,{d}\n",
        f"demo,x,y\n{corners}",
    ):
        (tmp_path / "d.csv").write_text(text)
        ((states, actions, goal),) = slippery.read(tmp_path / "d.csv")
        assert (states.tolist(), actions.tolist(), goal) == (route, [0, 0, 1], d)


def test_points_become_turns_where_the_state_has_a_heading():
    turning = {"state": "cell,heading", "actions": "forward,turn_left,turn_right"}
    reader = EpisodeReader(FitRun(task=str(EXAMPLES / "room.yaml"), overrides=turning))
    for episode in reader.read(EXAMPLES / "detour.csv"):
        assert (episode.actions == 0).sum() == 12
        assert reader.mdp.terminal[episode.states[-1]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("demo,state\n1,0\n1,11\n", "row 3: state is not one of 0 to 10"),
        ("demo,state\n1,0\n1,10\n", "demo 1: no action leads from state 0 to 10"),
        ("demo,state,action\n1,0,jump\n", "row 2: action is 'jump'"),
        ("demo,state,action\n1,0,up\n1,10,\n", "row 2: .* cannot lead to state 10"),
        ("demo,state\n1,0\n", "too few states"),
        ("demo,x,y\n1,0.05,0.05\n1,3,2\n", "3,2 is in a wall or off the map"),
    ],
)
def test_faults_on_a_task_name_the_row_or_the_cause(slippery, tmp_path, text, message):
    (tmp_path / "d.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        slippery.read(tmp_path / "d.csv")
