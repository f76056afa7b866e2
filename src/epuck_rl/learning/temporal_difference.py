"""TD(0), SARSA and Q-learning (Sutton and Barto, Reinforcement Learning, 2nd ed., chapter 6)."""

from pydantic import Field

from epuck_rl.learning.compiled import helper, kernel
from epuck_rl.learning.episodes import Session, World, play_episodes
from epuck_rl.learning.exploration import ExplorationSettings, Rule, choose
from epuck_rl.learning.passive import PassiveLearner, PassiveSettings
from epuck_rl.learning.tables import Tables, best_q, count_outcome, find_outcome, target
from epuck_rl.learning.tabular import Kernels, TabularLearner
from epuck_rl.settings import Settings, Word

Q_LEARNING, SARSA, TD_ZERO = range(3)


class StepSettings(Settings):
    alpha: float = Field(0.1, gt=0, le=1)
    """The step size."""
    alpha_visits: float = Field(0, ge=0, le=1e15)
    """With K here, the step size on visit n is alpha K / (K + n - 1). 0 keeps it constant."""


class TdSettings(ExplorationSettings, StepSettings):
    pass


@helper
def step_size(t: Tables, visits: int) -> float:
    agent = t.agent[0]
    if agent.alpha_visits == 0:
        return agent.alpha
    return agent.alpha * agent.alpha_visits / (agent.alpha_visits + (visits - 1))


@helper
def move_q(t: Tables, state: int, action: int, towards: float) -> float:
    """Q(s, a) <- Q(s, a) + alpha (target - Q(s, a)). Returns the TD error."""
    pair = t.pairs[state, action]
    error = towards - pair.q
    pair.q += step_size(t, pair.count) * error
    t.states[state].value = best_q(t, state)
    return error


@helper
def _move_value(t: Tables, state: int, towards: float) -> float:
    """V(s) <- V(s) + alpha (target - V(s)). Returns the TD error."""
    visits = 0
    for action in range(t.pairs.shape[1]):
        visits += t.pairs[state, action].count
    error = towards - t.states[state].value
    t.states[state].value += step_size(t, visits) * error
    return error


@helper
def _sarsa_target(t: Tables, reward: float, next_state: int) -> float:
    """r + gamma Q(s', a'), where a' is chosen now and taken next."""
    agent = t.agent[0]
    entropy = agent.policy_entropy
    agent.next_action = choose(t, next_state)
    agent.policy_entropy, agent.next_entropy = entropy, agent.policy_entropy
    return reward + agent.discount * t.pairs[next_state, agent.next_action].q


@kernel
def _act(t: Tables, state: int) -> int:
    agent = t.agent[0]
    if agent.method == SARSA and state == agent.position:
        agent.policy_entropy = agent.next_entropy
        return agent.next_action
    return choose(t, state)


@kernel
def _learn(
    t: Tables, state: int, action: int, reward: float, next_state: int, terminated: bool
) -> None:
    agent = t.agent[0]
    count_outcome(t, find_outcome(t, state, action, next_state, terminated), reward)
    if agent.method == SARSA and not terminated:
        towards = _sarsa_target(t, reward, next_state)
    else:
        towards = target(t, reward, next_state, terminated)
    if agent.method == TD_ZERO:
        agent.td_error = _move_value(t, state, towards)
    else:
        agent.td_error = move_q(t, state, action, towards)


@kernel
def _play(t: Tables, world: World, session: Session) -> None:
    play_episodes(_act, _learn, t, world, session)


class QLearning(TabularLearner):
    """Moves Q(s, a) towards r + gamma max Q(s', a')."""

    Settings = TdSettings
    kernels, method = Kernels(_act, _learn, _play), Q_LEARNING


class ExploringQLearning(QLearning):
    """Q-learning that acts on f(Q, N) = R+ if N < Ne, else Q (Russell and Norvig, figure 21.8)."""

    class Settings(TdSettings):
        exploration: Word[Rule] = "optimistic"
        """As for q_learning."""


class Sarsa(QLearning):
    """Moves Q(s, a) towards r + gamma Q(s', a'), for the a' that it goes on to take."""

    method = SARSA


class TdZero(PassiveLearner):
    """Moves V(s) towards r + gamma V(s'), under a fixed policy."""

    class Settings(PassiveSettings, StepSettings):
        pass

    kernels, method = QLearning.kernels, TD_ZERO
