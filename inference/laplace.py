"""A Gaussian picture of a pooled model's posterior, used as the sampler's coordinates.

Each participant's log likelihood is taken as quadratic in their coefficients. Given the spreads,
population values and deviations are then jointly normal. `place` maps standard normal noise through
that distribution, which centres each effect just as far as its data call for. The map is exact
whatever the picture's quality: only the sampler's speed depends on it.
"""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.scipy.linalg import solve_triangular
from numpyro.infer.util import log_density

from ..models.arrays import AnyArray
from ..models.hierarchy import Hierarchy, Units, pooled_model
from ..models.units import Likelihood
from .ridge import Ridge, bend, motor_warp


class Quadratic(NamedTuple):
    """Log densities as `slope . d - d . curvature . d / 2` in the offset d from `population`."""

    population: np.ndarray  # [coefficient]
    personal: np.ndarray  # [participant, coefficient] where each was measured
    slope: np.ndarray  # [participant, coefficient]
    curvature: np.ndarray  # [participant, coefficient, coefficient]
    prior_slope: np.ndarray  # [coefficient]
    prior_curvature: np.ndarray  # [coefficient]


class Position(NamedTuple):
    """Blocks of coordinates; the sampler learns correlations within each."""

    shared: AnyArray  # [1, coefficient + spread]
    personal: AnyArray  # [participant, varying]


class Problem(NamedTuple):
    units: Units
    likelihood: Likelihood
    quadratic: Quadratic
    ridge: Ridge | None


def place(hierarchy: Hierarchy, quadratic: Quadratic, position: Position) -> tuple[dict[str, Array], Array]:
    """The model's sample sites, and the log Jacobian of the map to them."""
    noise, spreads = jnp.split(position.shared[0], [len(hierarchy.coefficients)])
    which, scale = np.array(hierarchy.varying, int), hierarchy.scales(spreads)
    coupling = scale[:, None] * quadratic.curvature[:, which]
    own = jnp.linalg.cholesky(np.eye(len(which), dtype="f4") + coupling[..., which] * scale)
    both = jnp.concatenate([coupling, (scale * quadratic.slope[:, which])[..., None]], axis=-1)
    both = solve_triangular(own, both, lower=True)
    # What is left for the population once the deviations are integrated out.
    explained = jnp.einsum("pvi,pvj->ij", both[..., :-1], both)
    precision = quadratic.curvature.sum(0) + jnp.diag(quadratic.prior_curvature) - explained[:, :-1]
    slope = quadratic.slope.sum(0) + quadratic.prior_slope - explained[:, -1]
    shared = jnp.linalg.cholesky(precision)
    offset = solve_triangular(
        shared, solve_triangular(shared, slope, lower=True) + noise, lower=True, trans=1
    )
    pull = both[..., -1] - both[..., :-1] @ offset + position.personal
    deviations = solve_triangular(own, pull[..., None], lower=True, trans=1)[..., 0]
    log_jacobian = -jnp.log(jnp.diagonal(own, axis1=1, axis2=2)).sum() - jnp.log(jnp.diag(shared)).sum()
    return {
        "population": quadratic.population + offset,
        "spreads": spreads,
        "deviations": deviations,
    }, log_jacobian


def sites_at(hierarchy: Hierarchy, problem: Problem, position: Position) -> tuple[dict[str, Array], Array]:
    """`place`, followed by the warp and the bend along the ridge."""
    sites, log_jacobian = place(hierarchy, problem.quadratic, position)
    if problem.ridge is None:
        return sites, log_jacobian
    quadratic, which = problem.quadratic, np.array(hierarchy.varying, int)
    scale, precision = hierarchy.scales(sites["spreads"]), quadratic.curvature[:, which, which]
    room = scale**2 * precision / (1 + scale**2 * precision)  # none where the spread holds everyone together
    personal = hierarchy.personal(**sites)
    warp, stretch = motor_warp(hierarchy, problem.ridge, personal, room)
    change = bend(hierarchy, problem.ridge, personal, warp)
    # The population takes what all share, and a participant takes the rest.
    common = change.mean(axis=0)
    sites["population"] += common
    sites["deviations"] += (room * (change - common)[:, which] + warp[:, which]) / scale
    log_jacobian += stretch
    return sites, log_jacobian


def log_posterior(hierarchy: Hierarchy, problem: Problem, position: Position) -> Array:
    sites, log_jacobian = sites_at(hierarchy, problem, position)
    return (
        log_density(pooled_model, (hierarchy, problem.units, problem.likelihood), {}, sites)[0] + log_jacobian
    )


@partial(jax.jit, static_argnums=0)
def pointwise(hierarchy: Hierarchy, units: Units, likelihood: Likelihood, personal: Array) -> Array:
    """[unit, trial] log densities at [participant, coefficient] values."""
    return likelihood(hierarchy.values(personal, units))
