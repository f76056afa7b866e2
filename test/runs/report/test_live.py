from contextlib import closing
from http.client import HTTPConnection

import numpy as np
from pages import chromium, visiting

from epuck_rl.runs.experiment import load_experiment
from epuck_rl.runs.report.gathering import story_of
from epuck_rl.runs.report.live import LivePage
from epuck_rl.runs.settings import RunSettings


def live_page(name="double_t"):
    story = story_of(load_experiment(RunSettings(learner="q_learning")))
    story.name = name
    return LivePage(story)


def test_the_page_follows_the_run_to_its_end():
    live = live_page("<script>alert(1)</script>")
    with chromium() as browser, visiting(browser, live.address) as page:
        assert page.inner_text("h1") == "<script>alert(1)</script>"
        live.show(robots=[[[0, 0, 0, 0]]], facts={"Episodes": "<b>3</b>"})
        page.wait_for_selector("dd:text-is('<b>3</b>')")
        live.show_plan(np.linspace(0, 1, 7), np.array([0, 1, *[np.nan] * 5]))
        live.show_returns(0, [0.0, 3.0, 5.0])
        page.wait_for_selector("#curve")
        live.close()
        page.wait_for_selector("text=The run has ended")


def test_it_listens_on_loopback_and_answers_only_to_its_own_name():
    with closing(live_page()) as live:
        assert live.socket.getsockname()[0] == "127.0.0.1"
        for host, status in (("localhost", 200), ("elsewhere.invalid", 403)):
            with closing(HTTPConnection("127.0.0.1", live.server_port)) as connection:
                connection.request("GET", "/", headers={"Host": host})
                assert connection.getresponse().status == status
