"""Differential-evolution jumps (ter Braak & Vrugt, 2008), for where NUTS moves rarely.

The observer's steps are whole, so its likelihood has bumps: in one participant's kappa, error cost and
step length, and in the kappa of a study's quickest people. Differences between earlier draws, or between
known modes, propose moves across them. All are symmetric, and are in the sampler's whitened frame.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from blackjax.mcmc.hmc import HMCState
from jax import Array

from .laplace import Position

TRIES, HOPS = 16, 4  # after each iteration of NUTS: along slow directions, and between modes
DIRECTIONS = 4  # of one participant's posterior
PEOPLE = 6  # of a study, each with one direction
FEWEST_DRAWS = 80


class Archive(NamedTuple):
    shared: np.ndarray  # [draw, n] projected on the widest directions
    personal: np.ndarray  # [draw, participant, n] projected on each one's slowest direction
    chance: np.ndarray  # [participant] of being the one who jumps
    modes: np.ndarray  # [mode, n]


def archive_of(draws: Position, modes: np.ndarray) -> Archive:
    """From [chain, draw, block, n] values."""
    chains, count, people, _ = draws.personal.shape
    shared, personal, chance = (
        np.concatenate(draws.shared[:, :, 0]),
        np.concatenate(draws.personal),
        np.ones(people),
    )
    if chains * count < FEWEST_DRAWS:
        return Archive(
            *(np.zeros((1, *part.shape[1:])) for part in (shared, personal)), chance / people, modes
        )
    widest = np.linalg.eigh(np.atleast_2d(np.cov(shared.T)))[1][:, -DIRECTIONS:]
    if personal.size:
        centred = (draws.personal - personal.mean(axis=0)).transpose(2, 3, 0, 1)
        earlier, later = (part.reshape(*part.shape[:2], -1) for part in (centred[..., :-2], centred[..., 2:]))
        values, vectors = np.linalg.eigh(
            earlier @ later.mT + later @ earlier.mT
        )  # covariance two draws apart
        personal = np.vecdot(personal, vectors[..., -1])[..., None] * vectors[..., -1]
        chance = values[:, -1].clip(min=1e-9)
        chance[np.argsort(chance)[:-PEOPLE]] = 0
    return Archive(shared @ widest @ widest.T, personal, chance / chance.sum(dtype=float), modes)


def propose(archive: Archive, shared: int, personal: int, hops: int, rng: np.random.Generator) -> Position:
    """[try, block, n] moves, this many of each kind."""

    def differences(draws: np.ndarray, count: int) -> np.ndarray:
        return np.subtract(*draws[rng.integers(len(draws), size=(2, count))])

    halves = rng.choice(
        [1, 0.5], (shared, 1)
    )  # whole differences cross between bumps, halves move within one
    common = np.vstack([differences(archive.shared, shared) * halves, differences(archive.modes, hops)])
    own = differences(archive.personal, personal) * rng.multinomial(1, archive.chance, personal)[..., None]
    return Position(
        np.pad(common[:, None], ((0, personal), (0, 0), (0, 0))).astype("f4"),
        np.pad(own, ((len(common), 0), (0, 0), (0, 0))).astype("f4"),
    )


def jump(
    log_density: Callable[[Position], Array], state: HMCState, proposals: Position, key: Array
) -> HMCState:
    """A Metropolis step for each proposal."""

    def attempt(
        now: tuple[Position, Array], step: tuple[Position, Array]
    ) -> tuple[tuple[Position, Array], None]:
        position = jax.tree.map(jnp.add, now[0], step[0])
        tried = position, log_density(position)
        accepted = step[1] < tried[1] - now[1]
        return jax.tree.map(lambda new, old: jnp.where(accepted, new, old), tried, now), None

    def moved() -> HMCState:
        thresholds = -jax.random.exponential(key, (len(proposals.shared),))
        position, _ = jax.lax.scan(attempt, (state.position, state.logdensity), (proposals, thresholds))[0]
        return HMCState(position, *jax.value_and_grad(log_density)(position))

    return jax.lax.cond(proposals.shared.any() | proposals.personal.any(), moved, lambda: state)
