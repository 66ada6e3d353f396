"""Draws from the Gaussian picture of a posterior, in place of NUTS."""

import jax
import numpy as np

from ..models.hierarchy import Hierarchy
from .laplace import Position, Problem, log_posterior
from .modes import Start, centred

DRAWS = 400
REACH = 2  # SDs from the centre, where each side's width is checked
NARROWINGS = 5  # at most

_compiled = jax.jit(log_posterior, static_argnums=0)


def _density(hierarchy: Hierarchy, problem: Problem, position: Position) -> float:
    value = _compiled(hierarchy, problem, Position(*(np.asarray(block, "f4") for block in position)))
    return float(np.nan_to_num(value, nan=-np.inf, neginf=-np.inf))


def best_centre(hierarchy: Hierarchy, problem: Problem, start: Start) -> Problem:
    """The picture's own peak or, if it overshoots on a curved ridge, the point that the search reached."""
    spreads = np.asarray(start.mean.shared[0, len(hierarchy.coefficients) :])
    reached = problem._replace(quadratic=jax.device_put(centred(hierarchy, problem.quadratic, spreads)))
    return max(problem, reached, key=lambda each: _density(hierarchy, each, start.mean))


def side_widths(hierarchy: Hierarchy, problem: Problem, start: Start) -> np.ndarray:
    """[2, shared] SDs below and above the centre: a split normal, as in Geweke (1989).

    A side is narrowed where the posterior falls twice as far as the picture says, as it does at a range's
    end. Otherwise many draws would fit badly, and understate how well the model predicts.
    """
    top, expected = _density(hierarchy, problem, start.mean), REACH**2 / 2
    widths = np.tile(np.asarray(start.sd.shared, float), (2, 1))
    for side, index in np.ndindex(widths.shape):
        direction = (2 * side - 1) * REACH * np.eye(widths.shape[1])[index]
        for _ in range(NARROWINGS):
            there = start.mean._replace(shared=start.mean.shared + direction * widths[side, index])
            if (fall := top - _density(hierarchy, problem, there)) <= 2 * expected:
                break
            widths[side, index] *= max((expected / fall) ** 0.5, 0.5)
    return widths


def draw(
    hierarchy: Hierarchy, problem: Problem, start: Start, seed: int
) -> tuple[Position, np.ndarray, float]:
    """[1, draw, ...] positions and their log densities, and the Pareto k of their importance ratios."""
    from arviz_stats.base import array_stats

    rng, (below, above) = np.random.default_rng(seed), side_widths(hierarchy, problem, start)
    noise = Position(*(rng.normal(size=(DRAWS, *block.shape)) for block in start.mean))
    sd = start.sd._replace(shared=np.asarray(np.where(noise.shared < 0, below, above)))
    positions = jax.tree.map(lambda mean, sd, z: (mean + sd * z).astype("f4"), start.mean, sd, noise)
    lp = np.array([_density(hierarchy, problem, Position(*at)) for at in zip(*positions, strict=True)])
    proposal = -sum((block**2).sum(axis=(1, 2)) for block in noise) / 2 - np.log(sd.shared).sum(axis=(1, 2))
    pareto_k = float(array_stats.psislw(proposal - lp)[1])
    return Position(*(block[None] for block in positions)), lp[None], pareto_k
