"""Learning a reward from demonstrations."""

from collections.abc import Sequence
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, model_validator

from epuck_rl.errors import InputError
from epuck_rl.inverse import smeirl
from epuck_rl.inverse.demonstrations import Demonstration
from epuck_rl.inverse.grid import Grid
from epuck_rl.inverse.lattice import LatticeLikelihood, step_costs
from epuck_rl.inverse.model import RewardModel
from epuck_rl.inverse.planning import anchors_of
from epuck_rl.inverse.prediction import Predictor
from epuck_rl.inverse.prior import Likelihood, MapPrior, Progress, most_probable, unreported
from epuck_rl.inverse.support import support_of, usual_gap
from epuck_rl.inverse.targets import with_targets
from epuck_rl.settings import Listed, Settings, Word


class FitSettings(Settings):
    grid: Listed[tuple[Annotated[int, Field(ge=1)], ...]] | None = None
    """Cells along each axis, such as 5,10,5; by default about 1,500 in 2D and 5,000 in 3D."""
    bounds: Listed[tuple[float, ...]] | None = None
    """XMIN,XMAX,YMIN,YMAX[,ZMIN,ZMAX] of the grid; by default a little more than the demos."""
    method: Word[Literal["exact", "smeirl"]] = "exact"
    """exact (maximum causal entropy), or smeirl (sampled, with trajectory features)."""
    transitions: Word[Literal["known", "estimated"]] = "known"
    """known (the grid's or the task's own), or estimated from the demonstrations."""
    samples: int = Field(300, ge=10)
    """SMEIRL's sampled trajectories for each demonstration."""
    iterations: int = Field(20, ge=1, le=10_000)
    """The most steps of the optimiser."""
    seed: int = Field(0, ge=0)
    """The same seed gives the same model."""

    @model_validator(mode="after")
    def _sampling_has_no_transitions(self) -> "FitSettings":
        if self.method == "smeirl" and self.transitions == "estimated":
            raise ValueError("smeirl samples whole trajectories, and uses no transitions")
        return self


def grid_for(demonstrations: Sequence[Demonstration], settings: FitSettings) -> Grid:
    if not demonstrations:
        raise InputError("there are no demonstrations")
    first = demonstrations[0]
    for demo in demonstrations:
        if demo.points.shape[1] != first.points.shape[1]:
            raise InputError(f"demos {first.name} and {demo.name} mix 2D and 3D points")
    points = np.concatenate([demo.points for demo in demonstrations])
    grid = Grid.around(points, settings.grid, settings.bounds)
    for demo in demonstrations if not grid.holds(points).all() else ():
        grid.check(demo.points, f"a point of demo {demo.name}")
    return grid


def fit(
    demonstrations: Sequence[Demonstration],
    settings: FitSettings | None = None,
    grid: Grid | None = None,
    progress: Progress = unreported,
    near: RewardModel | None = None,
) -> RewardModel:
    """The most probable reward, given all of these demonstrations.

    `near` is a fit to most of them, from which the search can go on in half the steps.
    """
    settings = settings or FitSettings()
    grid = grid or grid_for(demonstrations, settings)
    demonstrations = with_targets(demonstrations)
    movements = [demo.points for demo in demonstrations]
    walks = grid.walks(movements)
    if max(map(len, walks)) < 2:
        raise InputError("no demonstration leaves its first cell; choose a finer grid")
    rng = np.random.default_rng(settings.seed)
    prior = MapPrior(grid, support_of(grid, walks))
    features: tuple[str, ...] = ()
    likelihood: Likelihood
    if settings.method == "smeirl":
        features = smeirl.FEATURES
        likelihood = smeirl.Sampler(grid, demonstrations).likelihood(settings.samples, rng)
    elif settings.transitions == "estimated":
        likelihood = _with_estimated_transitions(grid, walks)
    else:
        likelihood = LatticeLikelihood(grid, walks)

    def of_noise(noise: np.ndarray) -> tuple[float, np.ndarray]:
        rewards = prior.rewards(noise[: grid.size])
        value, gradient = likelihood(np.r_[rewards, noise[grid.size :]])
        gradient[: grid.size] = prior.pull_back(rewards, gradient[: grid.size])
        return value, gradient

    start = near.noise if near else np.zeros(grid.size + len(features))
    steps = -(-settings.iterations // 2) if near else settings.iterations
    noise = most_probable(of_noise, start, steps, progress)
    rewards = prior.rewards(noise[: grid.size])
    several = len({demo.target for demo in demonstrations}) > 1
    return RewardModel(
        grid,
        rewards,
        support_of(grid, walks, reach=2 * usual_gap(movements)),
        anchors_of(grid, movements),
        motion=dict(zip(features, noise[grid.size :].tolist(), strict=True)),
        predictor=Predictor.fit(grid, rewards, demonstrations, rng) if several else None,
        learned_from=[demo.fingerprint() for demo in demonstrations],
        noise=noise,
    )


def _with_estimated_transitions(grid: Grid, walks: Sequence[np.ndarray]) -> Likelihood:
    from epuck_rl.inverse import causal  # only this needs numba, which is slow to load

    episodes = [causal.intended_moves(grid, walk) for walk in walks]
    mdp = causal.estimated_mdp(causal.grid_mdp(grid), episodes)
    of_moves = causal.CausalLikelihood(mdp, episodes)

    def likelihood(rewards: np.ndarray) -> tuple[float, np.ndarray]:
        costs, slopes = step_costs(rewards, len(grid.shape))
        value, gradient = of_moves(-costs)
        return value, -gradient * slopes

    return likelihood
