"""What a task pays and when its episodes end, the same for its MDP and for a robot."""

import bisect
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from epuck_rl.errors import InputError
from epuck_rl.world.places import Place, spelt
from epuck_rl.world.scene import naming
from epuck_rl.world.source import TaskSource
from epuck_rl.world.task_file import TaskFile


class Phase(NamedTuple):
    """The rules from one episode on. Each array has one entry for each stop."""

    first_episode: int
    pay: np.ndarray
    noise: np.ndarray
    blocked: np.ndarray


class Rewards:
    def __init__(self, file: TaskFile, place: Place, source: TaskSource) -> None:
        self.place, self.file = place, file
        goal = "g" if file.goal is None and "g" in place.names else file.goal
        self.goal = self._marked("goal", [] if goal is None else [goal])
        self.ends = self.goal | self._marked("ends", file.ends)
        self.back_to_start = self._marked("back_to_start", file.back_to_start)
        self.pays = bool(file.rewards or file.light_reward or file.learned_reward)
        usual = 0.0 if self.pays else -1.0
        self.step = usual if file.step_reward is None else file.step_reward
        self.learned = np.zeros(place.stops)
        if file.learned_reward:
            from epuck_rl.inverse.model import model_file, rewards_at

            with naming("learned_reward"):
                model = source.file(model_file(file.learned_reward))
                self.learned = rewards_at(model, place.xy[: place.stops])
        nothing = np.zeros(place.stops)
        self.phases = [self._changed(Phase(0, nothing, nothing, nothing > 0), file.rewards)]
        for change in sorted(file.changes, key=lambda change: change.after):
            with naming("changes"):
                phase = self._changed(self.phases[-1], change.rewards)
                if change.blocked is not None:
                    phase = phase._replace(blocked=self._marked("blocked", change.blocked))
            self.phases.append(phase._replace(first_episode=change.after))

    def phase(self, episode: int) -> Phase:
        return self.phases[bisect.bisect(self.phases, episode, key=lambda p: p.first_episode) - 1]

    def freeze(self, episode: int) -> None:
        """Let this episode's rules hold for all."""
        self.phases = [self.phase(episode)._replace(first_episode=0)]

    def of_move(self, phase: Phase, stop: Any, next_stop: Any, bumped: Any) -> tuple[Any, Any]:
        """The mean reward of a move, or of an array of them, and its standard deviation."""
        entered = stop != next_stop
        mean = self.step + bumped * self.file.bump_reward + entered * phase.pay[next_stop]
        return mean + self.learned[next_stop], entered * phase.noise[next_stop]

    def of_light(self, brightness: float) -> tuple[float, bool]:
        """The reward for this much light, and whether it ends the episode."""
        rule = self.file.light_reward
        if rule and rule.low <= min(max(brightness, 0.0), 1.0) <= rule.high:
            return rule.reward, rule.ends
        return 0.0, False

    @property
    def every_step_costs(self) -> bool:
        """Whether dawdling never pays, so that returns are finite without a discount."""
        most = max((p.pay + self.learned)[~self.ends].max(initial=-np.inf) for p in self.phases)
        most = max(most, self.learned.max()) + self.step + max(self.file.bump_reward, 0)
        return bool(most < 0 and not self.file.light_reward)

    def _changed(self, phase: Phase, rewards: dict[str, float]) -> Phase:
        pay, noise = phase.pay.copy(), phase.noise.copy()
        for spot, reward in rewards.items():
            stops = self._stops("rewards", spot)
            pay[stops], noise[stops] = reward, self.file.reward_noise
        return phase._replace(pay=pay, noise=noise)

    def _marked(self, field: str, spots: Iterable[Any]) -> np.ndarray:
        marked = np.zeros(self.place.stops, bool)
        for spot in spots:
            marked[self._stops(field, spot)] = True
        return marked

    def _stops(self, field: str, spot: Any) -> np.ndarray:
        with naming(field):
            stops = self.place.find(spot)
            if not len(stops):
                raise InputError(f"{spelt(spot)!r} cannot be reached from the start")
            if stops.max() >= self.place.stops:
                raise InputError(f"{spelt(spot)} is not a junction")
        return stops
