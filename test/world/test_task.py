import numpy as np
import pytest
import yaml
from commands import experiment, train
from hypothesis import given, settings
from hypothesis import strategies as st

from epuck_rl.errors import InputError
from epuck_rl.files import CONFIG
from epuck_rl.runs.settings import RunSettings
from epuck_rl.runs.solving import solve_task
from epuck_rl.world.task_file import TaskFile

MAZE = "place:\n  grid: |\n    S.#.\n    ....\n    .#.G\nslip: 0.1\nstep_reward: -2\n"


def written(folder, text):
    (folder / "task.yaml").write_bytes(text.encode())
    return folder / "task.yaml"


def solved(task, **settings):
    return solve_task(RunSettings.from_flat({"task": str(task), **settings}))[0]


def test_the_double_t_has_the_textbooks_states():
    result = solved("double_t")
    assert result["values"] == pytest.approx([4.5, 3, 5, 0, 0, 0, 0])
    assert result["policy"][:3] == [1, 1, 0]
    assert (result["steps"], result["optimal_return"]) == (2, 5)


@pytest.mark.parametrize("task", ["double_t", "assembly_line", "grid_4x3"])
def test_a_built_in_task_scales_with_the_robot(task):
    small, large = (experiment(task, robot=robot).task for robot in ("epuck", "turtlebot3"))
    assert large.place.cell / small.place.cell == pytest.approx(0.11 / 0.037, rel=0.01)
    assert solved(task, robot="turtlebot3")["values"] == solved(task)["values"]


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: f"\ufeff# My maze\n\n---\n{text}\n\n",
        lambda text: f"```yaml\n{text}```\n".replace(" ", "\N{NO-BREAK SPACE}"),
        str.upper,
        str.lower,
        lambda text: text.replace("step_reward", "Step Reward"),
        lambda text: text.replace("0.1", "1e-1").replace("-2", '"-2.0"'),
        lambda text: text.replace("0.1", "0,100").replace("-2", "\N{MINUS SIGN}2,0"),
        lambda text: text.replace("0.1", "10 %") + "rewards:\n  G: 0,0\n",
        lambda text: text.replace("....\n", "....  \n\n"),
        lambda text: (
            text.replace("S.#.", "S . # .").replace("....", ". . . .").replace(".#.G", ". # . G")
        ),
    ],
)
def test_a_task_as_people_type_it(tmp_path, saved):
    clean = solved(written(tmp_path, MAZE))
    assert solved(written(tmp_path, saved(MAZE))) == clean


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (MAZE + "slipp: 1", "'slipp'; did you mean 'slip'"),
        (MAZE + "slip: 0.2", "'slip' is given twice"),
        (MAZE.replace("-2", "-1,500"), "step_reward: .*number.*'-1,500'"),
        (MAZE.replace("-2", "5%"), "step_reward: .*number.*'5%'"),
        (MAZE.replace("0.1", "120%"), "slip: .*less than or equal to 1"),
        (MAZE + "start: 2,0", "start: 2,0 is inside a wall"),
        (MAZE.replace("....", "####"), "goal: .*cannot be reached"),
        (MAZE.replace("....", "..."), "row 1 has 3 cells"),
        (MAZE.replace("....", ".x.."), "nothing uses the mark 'x'"),
        (MAZE.replace("  grid", "  cell: 0.05\n  grid"), "does not fit"),
        (MAZE.replace("  grid", "\tgrid"), "line 2: .*tabs"),
        (MAZE + "version: 2", "version"),
        (MAZE + "changes: [{after: 3, blocked: [[2, 1]]}]", "cannot be reached .* episode 3"),
        (MAZE + "lamps: " + "[" * 30 + "]" * 30, "nested deeper"),
        (MAZE + "goal: !!python/object/apply:os.getcwd []", "line 8"),
        (
            "a: &a [1,1,1,1,1,1,1,1]\n"
            + "".join(
                f"{b}: &{b} [{f'*{a},' * 9}]\n" for a, b in zip("abcdefg", "bcdefgh", strict=True)
            ),
            "limit",
        ),
    ],
)
def test_a_wrong_task_names_the_field_and_the_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        experiment(written(tmp_path, text))


def test_a_place_with_nothing_to_learn_is_refused(tmp_path):
    with pytest.raises(InputError, match="goal: missing"):
        experiment(written(tmp_path, "place: {grid: S...}")).check_runnable()


def test_rewards_move_on_schedule(tmp_path):
    text = "place: {grid: A.S.B}\nrewards: {a: 1, b: 0}\nends: [a, b]\n"
    path = written(tmp_path, text + "changes: [{after: 10, rewards: {a: 0, b: 7}}]")
    returns = train(path, episodes=60)["returns"]
    assert (max(returns[:10]), returns[-1]) == (1, 7)


@pytest.mark.parametrize("seed", range(5))
def test_steps_are_those_of_a_breadth_first_search(tmp_path, seed):
    rows = np.random.default_rng(seed).choice([".", "#"], (12, 15), p=[0.75, 0.25])
    rows[0, :4] = "."
    distance, waiting = {(0, 0): 0}, [(0, 0)]
    for x, y in waiting:
        for near in ((x + 1, y), (x - 1, y), (x, y + 1), (x, y - 1)):
            if (
                0 <= near[0] < 15
                and 0 <= near[1] < 12
                and near not in distance
                and rows[near[::-1]] == "."
            ):
                distance[near] = distance[x, y] + 1
                waiting.append(near)
    text = "type octile\nheight 12\nwidth 15\nmap\n" + "\n".join(map("".join, rows))
    (tmp_path / "a.map").write_text(text.replace("#", "@"))
    assert (
        solved(tmp_path / "a.map", start="0,0", goal=waiting[-1])["steps"] == distance[waiting[-1]]
    )


def test_solve_opens_every_map(data):
    maps = [*data.glob("maps/*/*.yaml"), *data.glob("movingai/*.map")]
    assert len(maps) >= 10
    for path in maps:
        result = solved(path)
        assert result["optimal_return"] == -result["steps"] < 0, path


WORDS = ["s", "g", "up", "random", "1,1", "-1", "0", "2", "1e400", "nan", "", "cell", "heading"]
KEYS = st.sampled_from([*TaskFile.model_fields, "at", "after", "blocked", "grid", "map", "cell"])
VALUES = st.recursive(
    st.sampled_from([*WORDS, None]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(KEYS | st.sampled_from(WORDS), inner, max_size=2)
    ),
    max_leaves=5,
)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.sampled_from(["double_t", "grid_4x3", "light_seeking"]), KEYS, VALUES)
def test_any_value_gives_a_task_or_one_line(tmp_path_factory, task, key, value):
    body = yaml.safe_load((CONFIG / "tasks" / f"{task}.yaml").read_text())
    (body if key in TaskFile.model_fields else body["place"])[key] = value
    try:
        built = experiment(written(tmp_path_factory.mktemp("task"), yaml.safe_dump(body)))
        assert all(mdp.states == built.task.states for _, mdp in built.phases)
    except InputError as error:
        assert len(str(error).splitlines()) == 1
