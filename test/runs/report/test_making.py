import csv
import json
import math
import subprocess
import sys

import numpy as np
import pytest
from bag_samples import ODOMETRY, RECORD, circle, odometry, record, write_bag
from pages import chromium, visiting
from PIL import Image
from scipy import stats

from epuck_rl.errors import InputError
from epuck_rl.files import CONFIG
from epuck_rl.fleet.messages import Assignment, JobOutcome
from epuck_rl.records import Episode, Transition
from epuck_rl.runs.folder import open_run
from epuck_rl.runs.report.gathering import gather
from epuck_rl.runs.report.making import report_on, write_report
from epuck_rl.runs.settings import RunSettings

SCRIPT, FORMULA = "</script><script>alert(1)</script>$x^$", "=1+1"


def train(out, report=True, **settings):
    given = {"learner": "q_learning", "out": out, **settings}
    experiment, folder = open_run(RunSettings.from_flat(given))
    folder.save_summary(summary := experiment.train(folder, lambda *_: None))
    if report:
        write_report(folder, experiment)
    return summary


def read_csv(path):
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def records_bag(path, items):
    topics = {
        Transition: "/mdp/transition",
        Episode: "/mdp/episode",
        Assignment: "/fleet/assignments",
        JobOutcome: "/fleet/outcomes",
    }
    return write_bag(path, [(topics[type(i)], RECORD, i.stamp, record(i)) for i in items])


def assignment(second, job, robot, attempt=1):
    fields = (job, attempt, robot, SCRIPT, "go", (), (0.0, 0.0), 1.0, 5.0, "nearest")
    return Assignment(second * 10**9, second, *fields)


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """A finished run of a task with a hostile name, whose rewards move."""
    task = tmp_path_factory.mktemp("run") / "task.yaml"
    moved = "changes: [{after: 20, rewards: {right_left: 1}}]"
    task.write_text(f"{(CONFIG / 'tasks/double_t.yaml').read_text()}\nname: {SCRIPT}\n{moved}")
    train(task.with_name("out"), task=str(task), episodes=40, beta=0.25)
    return task.with_name("out")


def test_a_run_ends_with_a_picture_and_a_page_in_which_its_name_is_text(run, browser):
    assert Image.open(run / "learning.png").width > 1000
    with visiting(browser, (run / "report.html").as_uri()) as page:
        assert page.inner_text("h1") == SCRIPT
        captions = " ".join(page.locator("figcaption").all_inner_texts())
        for shown in ("return of each", "optimal ones", "Entropy", "Surprise", "policy goes"):
            assert shown in captions
        with page.expect_download() as download:
            page.click("text=episodes.csv")
        returns = [float(row["return"]) for row in read_csv(download.value.path())]
    assert returns == json.loads((run / "summary.json").read_text())["returns"]


def test_the_story_has_each_phases_optimum_and_arrows_that_follow_the_corridors(run):
    story = gather(run).story
    assert (story.changes, story.optimum) == ([20], [5, 3])
    # Left at the first junction is north; right at the next one is east.
    _, headings = story.atlas.plan(np.zeros(7), np.array([0, 1, 0, 0, 0, 0, 0]))
    assert np.cos(headings[:2]) == pytest.approx([0, 1], abs=1e-9)
    assert np.sin(headings[0]) == pytest.approx(1)
    assert np.isnan(headings[3:]).all()


def test_a_run_that_was_killed_is_reported_from_its_checkpoint(tmp_path):
    returns = train(tmp_path / "run", report=False, episodes=7)["returns"]
    (tmp_path / "run/summary.json").unlink()
    result = report_on([tmp_path / "run"])[1]
    assert result["returns"] == returns
    assert "did not end" in result["warnings"][0]
    (tmp_path / "run/checkpoint.npz").unlink()
    with pytest.raises(InputError, match="before it had recorded"):
        report_on([tmp_path / "run"])


def test_runs_that_differ_only_in_their_seed_are_compared_in_pairs(tmp_path):
    paths = {(b, seed): tmp_path / f"{b}-{seed}" for b in (0.25, 5) for seed in (2, 0, 1)}
    means = [
        np.mean(train(path, report=False, beta=beta, seed=seed)["returns"])
        for (beta, seed), path in paths.items()
    ]
    page, result = report_on(list(paths.values()))
    assert [entry["label"] for entry in result["settings"]] == ["beta=0.25", "beta=5"]
    paired = result["settings"][1]["differences"]["mean_return"]
    expected = stats.ttest_rel(means[3:], means[:3]).confidence_interval()
    assert (paired["low"], paired["high"]) == pytest.approx(expected)
    assert [section.title for section in page.sections] == ["Comparison", "Paired differences"]


def test_the_replay_follows_its_slider_and_topic_names_stay_text(tmp_path, browser):
    others = [(name, ODOMETRY, 10**18, odometry(1, 0.0, 0.0)) for name in (SCRIPT, FORMULA)]
    report, result = report_on([write_bag(tmp_path / "bag", [*others, *circle()])])
    assert result["distance_m"] == pytest.approx(math.tau, abs=0.001)
    report.write_tables(tmp_path)
    assert FORMULA not in [row["topic"] for row in read_csv(tmp_path / "topics.csv")]
    with visiting(browser, report.write(tmp_path / "report.html").as_uri()) as page:
        assert {SCRIPT, FORMULA} <= set(page.locator("td").all_inner_texts())
        picture = "document.querySelector('canvas').toDataURL()"
        before = page.evaluate(picture)
        page.locator("input[type=range]").evaluate("s => { s.value = 100; s.oninput(); }")
        assert page.evaluate(picture) != before
        page.click("button")
        page.wait_for_function("() => document.querySelector('input').value > 101")


def test_returns_come_from_a_bags_transitions_without_what_a_resume_undid(tmp_path):
    def step(stamp, number, episode, reward, last):
        return Transition(stamp, number, episode, 0, 0, reward, 0, last, False)

    before = [step(1, 1, 0, 0.1, False), step(2, 2, 0, 0.2, True), step(3, 3, 1, 9.0, True)]
    before += [Episode(4, 2, 9.0, 1, None, None, None), Episode(5, 3, 0.0, 0, None, None, None)]
    after = [step(6, 3, 1, 4.0, True), Episode(7, 2, 4.0, 1, 0.5, None, None)]
    bag = records_bag(tmp_path / "bag", [*before, *after, step(8, 4, 2, 1.0, False)])
    assert report_on([bag])[1]["returns"] == [0.1 + 0.2, 4.0]


def test_a_warehouse_is_drawn_from_its_bag_and_counts_each_attempt_once(tmp_path, browser):
    items = [
        *(assignment(1, "a", FORMULA), assignment(2, "a", FORMULA), assignment(3, "b", "r2")),
        *(JobOutcome(4 * 10**9, "a", 1, False), assignment(5, "a", "r2", attempt=2)),
        *(JobOutcome(second * 10**9, "a", 2, True) for second in (8, 9)),
    ]
    report, result = report_on([records_bag(tmp_path / "bag", items)])
    assert (result["delivered"], result["failed_attempts"]) == (1, 1)
    report.write_tables(tmp_path)
    rows = [
        (r["robot"], float(r["start"]), float(r["end"]))
        for r in read_csv(tmp_path / "attempts.csv")
    ]
    assert rows == [(f"'{FORMULA}", 0, 3), ("r2", 4, 7)]
    with visiting(browser, report.write(tmp_path / "report.html").as_uri()) as page:
        assert page.locator("h2").all_inner_texts()[:2] == ["Work", "Stations and robots"]


def test_an_empty_bag_says_so(tmp_path):
    write_bag(tmp_path / "bag", circle(1))
    file = write_bag(tmp_path / "empty", [], "sqlite3")
    page, result = report_on([file])
    assert (result["distance_m"], result["warnings"]) == (None, ["The bag has no messages."])
    assert "no messages" in page.write(tmp_path / "report.html").read_text()


def test_the_command_reports_a_turtlebots_bag_without_ros(data, tmp_path):
    program = "import sys; sys.modules['rclpy'] = None; from epuck_rl.cli.main import main; main()"
    arguments = ["report", data / "bags/walker_2023_db3", "--json"]
    printed = subprocess.check_output([sys.executable, "-c", program, *arguments], cwd=tmp_path)
    result = json.loads(printed)
    assert result["distance_m"] == 1.698
    assert {t["topic"]: t["messages"] for t in result["topics"]}["/odom"] == 590
