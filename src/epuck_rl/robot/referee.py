"""The rules of an episode with a body, judged only by what the robot itself observes.

Both `begin` and `act` are generators: they yield each request and are sent the observation that
answers it. So the same rules drive the loop without ROS, the learner node and the environments.
"""

from collections.abc import Callable, Generator
from typing import Any, TypeVar

from epuck_rl import randomness
from epuck_rl.errors import RunError
from epuck_rl.records import Observation, Request, Transition
from epuck_rl.robot.landmarks import practice_track
from epuck_rl.world.poses import Pose
from epuck_rl.world.task import Task

LAPS = 8
T = TypeVar("T")
Exchange = Generator[Request, Observation, T]


class Lost(RunError):
    """A request ended with the robot unsure of its cell, so there is nothing to learn from it.

    Where the robot can teleport, the next episode may begin.
    """


class Referee:
    def __init__(self, task: Task, seed: int, teleport: bool) -> None:
        self.task, self.teleport = task, teleport
        self.stream = randomness.stream(seed, "referee")
        self.seen = Observation(0, 0, "arrived", -1, -1, 0.0, ())
        self.requests = self.transitions = self.episode = self.steps = self.lost = 0
        self.start: Pose = (0.0, 0.0, 0.0)

    def begin(self, episode: int) -> Exchange[Observation]:
        """Get the robot to the start, and return what it observes there."""
        self.episode, self.steps, self.start = episode, 0, self.task.draw_start(self.stream)
        if self.teleport and not self.requests:
            yield from self._measure_wheels()
        yield from self._go_home()
        return self.seen

    def act(self, action: int, outside_reward: Callable[[], float] = float) -> Exchange[Transition]:
        """Carry out an action. `outside_reward()` is asked afterwards for anything to add."""
        rules, before = self.task.rewards, self.seen
        after = yield from self._ask(self.request("act", action=action))
        bumped = after.status == "blocked"
        mean, noise = rules.of_move(rules.phase(self.episode), before.stop, after.stop, bumped)
        for_light, lit = rules.of_light(after.light)
        reward = mean + for_light + outside_reward()
        if noise:
            reward += noise * randomness.normal(self.stream)
        terminated = lit or bool(rules.ends[after.stop])
        if rules.back_to_start[after.stop]:
            yield from self._go_home()
        self.steps += 1
        self.transitions += 1
        gave_up = self.steps >= self.task.max_steps or after.status == "timed_out"
        step = (before.state, action, float(reward), self.seen.state)
        ending = (terminated, gave_up and not terminated)
        return Transition(self.seen.stamp, self.transitions, self.episode, *step, *ending)

    def request(self, kind: Any, **details: Any) -> Request:
        """The next request, stamped with the time of the last observation."""
        self.requests += 1
        return Request(
            self.seen.stamp, self.requests, kind, self.episode, self.seen.state, **details
        )

    def state_dict(self) -> dict[str, Any]:
        return {"stream": self.stream, "requests": self.requests, "lost": self.lost}

    def load_state_dict(self, saved: dict[str, Any]) -> None:
        self.stream[:], self.requests = saved["stream"], saved["requests"]
        self.lost = saved["lost"]

    def _measure_wheels(self) -> Exchange[None]:
        """Before crossing open floor, drive to and fro where walls show how the wheels err."""
        if track := practice_track(self.task):
            self.seen = yield self.request("teleport", pose=(*track[0], 0.0))._replace(state=-1)
            for lap in range(1, LAPS + 1):
                self.seen = yield self.request("look")._replace(state=-1)
                self.seen = yield self.request("go_to", pose=track[lap % 2])._replace(state=-1)

    def _go_home(self) -> Exchange[None]:
        request = self.request("teleport" if self.teleport else "drive_home", pose=self.start)
        seen = yield from self._ask(request._replace(state=-1))
        if seen.status != "arrived":
            raise RunError(f"the robot could not get to the start ({seen.status}); clear its way")

    def _ask(self, request: Request) -> Exchange[Observation]:
        self.seen = yield request
        if self.seen.status == "lost":
            self.lost += 1
            raise Lost("the robot does not know where it is; put it at the start and resume")
        return self.seen
