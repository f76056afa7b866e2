"""Bandit testbeds: one rule against many drawn problems."""

from typing import Any

import numpy as np
from pydantic import Field, model_validator

from epuck_rl.bandits.bandit import BoundedSettings
from epuck_rl.bandits.catalogue import BANDITS, make_bandit
from epuck_rl.bandits.testbed import play
from epuck_rl.errors import InputError
from epuck_rl.runs.experiment import Experiment, Progress, Summary
from epuck_rl.runs.folder import RunFolder
from epuck_rl.runs.settings import RunSettings
from epuck_rl.settings import Listed, Settings, plain_key
from epuck_rl.world.source import TaskSource

CURVE_POINTS = 1000


class Testbed(Settings):
    arms: int = Field(10, ge=1, le=100_000)
    """Arms in each problem, unless `means` lists them."""
    means: Listed[tuple[float, ...]] = ()
    """Each arm's mean; by default drawn, uniform if win-or-lose and otherwise standard normal."""
    noise: float = Field(0.0, ge=0)
    """The standard deviation of normal rewards; 0 makes them win-or-lose."""
    pulls: int = Field(1000, ge=1, le=10_000_000)
    """Pulls in each problem."""
    problems: int = Field(300, ge=1, le=1_000_000)
    """Problems to average over."""

    @model_validator(mode="after")
    def _chances(self) -> "Testbed":
        if not self.noise and not all(0 <= mean <= 1 for mean in self.means):
            raise ValueError("means: win-or-lose arms need chances from 0 to 1")
        return self


class TestbedExperiment(Experiment):
    """`--steps` is the pulls and `--episodes` the problems; `--allocator` names the bandit."""

    def __init__(self, settings: RunSettings, source: TaskSource) -> None:
        super().__init__(settings, source)
        given = self.settings
        if "default" not in (given.allocator, given.learner):
            raise InputError("name the bandit once, with either --allocator or --learner")
        self.name = given.learner if given.allocator == "default" else given.allocator
        counts = {"pulls": given.steps, "problems": given.episodes}
        changes = self.overrides_for(Testbed) | {k: v for k, v in counts.items() if v}
        self.testbed = Testbed.parse(source.body, source.name).changed(**changes)
        self.arms = len(self.testbed.means) or self.testbed.arms
        rule = BANDITS.get(plain_key(self.name))
        self.options: dict[str, Any] = self.overrides_for(rule) if rule else {}
        self.check_overrides(Testbed, *([rule] if rule else []))
        if rule and issubclass(rule, BoundedSettings) and self.testbed.noise:
            means, reach = self.testbed.means or (-2.0, 2.0), 3 * self.testbed.noise
            self.options = {"low": min(means) - reach, "high": max(means) + reach} | self.options
        make_bandit(self.name, self.arms, **self.options)

    def train(self, folder: RunFolder | None, progress: Progress) -> Summary:
        bed = self.testbed
        totals, regrets = np.zeros((3, bed.pulls)), []
        for problem in range(bed.problems):
            draw = np.random.default_rng([self.settings.seed, problem])
            drawn = draw.normal(size=self.arms) if bed.noise else draw.random(self.arms)
            means = np.array(bed.means) if bed.means else drawn
            luck = draw.integers(2**64, size=(self.arms, 1), dtype=np.uint64)
            bandit = make_bandit(self.name, self.arms, int(draw.integers(2**63)), **self.options)
            arms, rewards = play(bandit, means, bed.noise, bed.pulls, luck)
            shortfall = means.max() - means[arms]
            totals += shortfall.cumsum(), rewards, shortfall == 0
            regrets.append(shortfall.sum())
            progress(problem + 1, bed.problems)
        shown = np.linspace(0, bed.pulls - 1, min(bed.pulls, CURVE_POINTS)).round().astype(int)
        regret, reward, best = (totals[:, shown] / bed.problems).tolist()
        return {
            "bandit": self.name,
            "problems": bed.problems,
            "pulls": bed.pulls,
            "regret": regret[-1],
            "regret_error": float(np.std(regrets) / np.sqrt(max(bed.problems - 1, 1))),
            "curve_pulls": (shown + 1).tolist(),
            "regret_curve": regret,
            "reward_curve": reward,
            "best_arm_curve": best,
        }

    def describe(self, summary: Summary, folder: RunFolder) -> str:
        late = slice(len(summary["curve_pulls"]) * 9 // 10, None)
        return (
            f"{self.name} on {summary['problems']:,} problems of {summary['pulls']:,} pulls\n"
            f"Regret: {summary['regret']:.1f} +/- {summary['regret_error']:.1f}\n"
            f"In the last tenth: reward {np.mean(summary['reward_curve'][late]):.2f} a pull, "
            f"best arm {np.mean(summary['best_arm_curve'][late]):.0%} of the time"
        )
