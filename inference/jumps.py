"""Differential-evolution jumps (ter Braak & Vrugt, 2008) along a posterior's slowest directions.

One participant's kappa, error cost and step length can have a curved posterior with several bumps,
between which NUTS moves rarely. Differences between earlier draws propose such moves directly, as do
differences between the modes that the search found.
"""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from blackjax.mcmc.hmc import HMCState
from jax import Array

from .laplace import Position

TRIES, HOPS = 16, 4  # after each iteration of NUTS: along slow directions, and between modes
DIRECTIONS = 4
FEWEST_DRAWS = 80


def slow_archive(draws: np.ndarray) -> np.ndarray:
    """Whitened [draw, n] values, projected on the directions in which they are widest."""
    if len(draws) < FEWEST_DRAWS:
        return np.zeros((1, draws.shape[1]), "f4")
    widest = np.linalg.eigh(np.atleast_2d(np.cov(draws.T)))[1][:, -DIRECTIONS:]
    return (draws @ widest @ widest.T).astype("f4")


def propose(
    archive: np.ndarray, tries: int, modes: np.ndarray, hops: int, rng: np.random.Generator
) -> np.ndarray:
    """[try, n] symmetric proposals. Whole differences cross between bumps, and halves move within one."""

    def differences(points: np.ndarray, count: int) -> np.ndarray:
        return np.subtract(*points[rng.integers(len(points), size=(2, count))])

    slow = differences(archive, tries) * rng.choice([1, 0.5], (tries, 1))
    return np.vstack([slow, differences(modes, hops)], dtype="f4")


def jump(log_density: Callable[[Position], Array], state: HMCState, proposals: Array, key: Array) -> HMCState:
    """A Metropolis step on the shared block for each proposal."""

    def attempt(
        now: tuple[Position, Array], step: tuple[Array, Array]
    ) -> tuple[tuple[Position, Array], None]:
        position = now[0]._replace(shared=now[0].shared + step[0])
        tried = position, log_density(position)
        accepted = step[1] < tried[1] - now[1]
        return jax.tree.map(lambda new, old: jnp.where(accepted, new, old), tried, now), None

    def moved() -> HMCState:
        thresholds = -jax.random.exponential(key, (len(proposals),))
        position, _ = jax.lax.scan(attempt, (state.position, state.logdensity), (proposals, thresholds))[0]
        return HMCState(position, *jax.value_and_grad(log_density)(position))

    return jax.lax.cond(proposals.any(), moved, lambda: state)
