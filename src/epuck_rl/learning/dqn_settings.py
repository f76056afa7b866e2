"""The settings of the DQN learner."""

from typing import Annotated

from pydantic import Field

from epuck_rl.settings import Listed, Settings


class DqnSettings(Settings):
    hidden: Listed[tuple[Annotated[int, Field(ge=1, le=4096)], ...]] = Field((64, 64), max_length=8)
    """Units in each hidden layer."""
    learning_rate: float = Field(0.001, gt=0)
    """Adam's step size."""
    batch_size: int = Field(64, ge=1, le=8192)
    """Remembered steps in one mini-batch."""
    replay_size: int = Field(100_000, ge=2, le=10_000_000)
    """Observations that the replay memory holds."""
    learning_starts: int = Field(500, ge=0)
    """Steps of random actions before the first update."""
    train_every: int = Field(4, ge=1)
    """Steps between two rounds of updates."""
    updates: int = Field(4, ge=1, le=10_000)
    """Mini-batch updates in one round."""
    target_every: int = Field(250, ge=1)
    """Updates between two copies of the network into the target network."""
    double: bool = True
    """Double Q-learning: the network picks the next action and the target network values it."""
    lookahead: int = Field(5, ge=1, le=100)
    """Real rewards in each target before the target network takes over; 1 is the textbook's."""
    epsilon: float = Field(0.05, ge=0, le=1)
    """The chance of a random action, once it has fallen from 1."""
    epsilon_steps: int = Field(5000, ge=0)
    """Steps over which the chance of a random action falls from 1 to epsilon."""
    average_over: int = Field(2000, ge=1)
    """The greedy policy uses the weights' running mean over about this many updates."""
