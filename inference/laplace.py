"""A Gaussian picture of a pooled model's posterior, used as the sampler's coordinates.

Each participant's log likelihood is taken as quadratic in their coefficients. Given the spreads,
population values and deviations are then jointly normal. `place` maps standard normal noise through
that distribution, which centres each effect just as far as its data call for. The map is exact
whatever the picture's quality: only the sampler's speed depends on it.
"""

from collections.abc import Callable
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
from ..models.parameters import log_priors, prior_quantiles
from ..models.units import Likelihood
from .ridge import Ridge, StepMoments, bend, find_ridge, motor_warp

NUDGE = 0.01  # prior SDs, for central differences
STEPS = (1, 0.5, 0.25, 0.1, 0)

type _Point = tuple[np.ndarray, np.ndarray]  # population and personal coefficients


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


def _prior_shape(parameters: tuple, at: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The priors' log density, slope and curvature, the last no less than their variance implies."""
    variance = prior_quantiles(parameters).var(axis=0)
    width = 0.1 * variance**0.5
    below, middle, above = np.asarray(log_priors(parameters, at + np.outer([-1, 0, 1], width)), float)
    return (
        middle,
        (above - below) / (2 * width),
        np.maximum((2 * middle - above - below) / width**2, 1 / variance),
    )


class _Search:
    """Fisher scoring on the coefficients, alternating with an update of the spreads."""

    def __init__(
        self, hierarchy: Hierarchy, units: Units, likelihood: Likelihood, steps: StepMoments | None
    ) -> None:
        self.hierarchy, self.which = hierarchy, list(hierarchy.varying)
        self.width = prior_quantiles(hierarchy.coefficients).std(axis=0)
        self.membership = np.eye(hierarchy.participants)[units.participant].T
        self.ridge = partial(find_ridge, hierarchy, units, steps)
        self.evaluate = partial(pointwise, hierarchy, *jax.device_put((units, likelihood)))

    def trials(self, personal: np.ndarray) -> np.ndarray:
        return np.asarray(self.evaluate(personal.astype("f4")))

    def scores(self, population: np.ndarray, personal: np.ndarray, scale: np.ndarray) -> np.ndarray:
        """Each participant's share of the log posterior."""
        fit = self.membership @ self.trials(personal).sum(axis=1, dtype=float)
        total = fit - (((personal - population)[:, self.which] / scale) ** 2).sum(axis=1) / 2
        prior = _prior_shape(self.hierarchy.coefficients, population)[0].sum()
        return np.nan_to_num(total + prior / len(total), nan=-np.inf)

    def quadratic(self, population: np.ndarray, personal: np.ndarray) -> Quadratic:
        """The outer product of the trials' scores stands in for the curvature, and is never indefinite."""
        changes = [
            (self.trials(personal + nudge) - self.trials(personal - nudge)) / (2 * nudge.sum())
            for nudge in np.diag(NUDGE * self.width)
        ]
        scores = np.stack(changes, axis=1, dtype=float)
        curvature = np.tensordot(self.membership, scores @ scores.mT, 1)
        slope = self.membership @ scores.sum(axis=-1) + np.matvec(curvature, personal - population)
        return Quadratic(
            population, personal, slope, curvature, *_prior_shape(self.hierarchy.coefficients, population)[1:]
        )

    def climb(self, now: _Point, goal: _Point, scale: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
        """Move everyone towards the goal as far as pays, then each participant on their own."""
        ridge = self.ridge(now[1])

        def bent(population: np.ndarray, personal: np.ndarray) -> _Point:
            if ridge is not None:
                personal = personal + np.asarray(bend(self.hierarchy, ridge, personal, jointly=False))
            return population if self.which else personal[0], personal

        before = self.scores(*now, scale).sum()
        reach = min(1, 1 / (np.abs((goal[0] - now[0]) / self.width).max() + 1e-9))
        tried = [
            bent(*(a + reach * step * (b - a) for a, b in zip(now, goal, strict=True))) for step in STEPS
        ]
        totals = [self.scores(*point, scale).sum() for point in tried]
        (population, personal), after = tried[np.argmax(totals)], max(totals)
        if self.which:
            own = np.isin(np.arange(len(population)), self.which)
            starts = (np.where(own, now[1] + step * (goal[1] - now[1]), population) for step in STEPS)
            options = np.stack([personal, *(bent(population, start)[1] for start in starts)])
            scores = np.stack([self.scores(population, option, scale) for option in options])
            personal, after = options[scores.argmax(axis=0), np.arange(len(personal))], scores.max(0).sum()
        return population, personal, after - before


@partial(jax.jit, static_argnums=0)
def _mode_given(hierarchy: Hierarchy, quadratic: Quadratic, spreads: Array) -> tuple[Array, Array, Array]:
    """The Gaussian's mean given the spreads, and the spreads' log marginal density up to a constant."""
    shared = jnp.concatenate([jnp.zeros_like(quadratic.population), spreads])[None]
    origin = Position(shared, jnp.zeros((hierarchy.participants, len(hierarchy.varying))))
    sites, log_jacobian = place(hierarchy, quadratic, origin)
    personal = hierarchy.personal(**sites)
    # At its maximum a quadratic is half its linear part.
    linear = (quadratic.slope * (personal - quadratic.population)).sum()
    linear += quadratic.prior_slope @ (sites["population"] - quadratic.population)
    return (
        sites["population"],
        personal,
        linear / 2 + log_jacobian + log_priors(hierarchy.spreads, spreads).sum(),
    )


def _best_spreads(
    hierarchy: Hierarchy, quadratic: Quadratic, spreads: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """One damped Newton step on each spread's marginal, and that marginal's SD."""
    width = 0.2
    middle = float(_mode_given(hierarchy, quadratic, spreads)[2])
    below, above = (
        np.array(
            [_mode_given(hierarchy, quadratic, spreads + nudge)[2] for nudge in side * np.eye(len(spreads))]
        )
        for side in (-width, width)
    )
    curvature = np.maximum((2 * middle - above - below) / width**2, 1)
    return spreads + np.clip(0.7 * (above - below) / (2 * width) / curvature, -0.4, 0.4), curvature**-0.5


def approximate(
    hierarchy: Hierarchy,
    units: Units,
    likelihood: Likelihood,
    steps: StepMoments | None,
    progress: Callable[[float], None],
) -> tuple[Quadratic, Position, Position]:
    """The quadratic picture, and the mean and SD of the coordinates under it."""
    search = _Search(hierarchy, units, likelihood, steps)
    population = np.median(prior_quantiles(hierarchy.coefficients), axis=0)
    personal = np.tile(population, (hierarchy.participants, 1))
    spreads = np.median(prior_quantiles(hierarchy.spreads), axis=0)
    error = np.ones_like(spreads)
    for iteration in range(40):
        progress(iteration / 40)
        quadratic = search.quadratic(population, personal)
        if iteration > 3 and len(spreads):
            spreads, error = _best_spreads(hierarchy, quadratic, spreads)
        goal = jax.device_get(_mode_given(hierarchy, quadratic, spreads)[:2])
        scale = np.asarray(hierarchy.scales(spreads))
        population, personal, gain = search.climb((population, personal), goal, scale)
        if iteration > 8 and gain < 0.02 * hierarchy.participants:
            break
    zeros = np.zeros((hierarchy.participants, len(hierarchy.varying)))
    mean = Position(np.concatenate([0 * population, spreads])[None], zeros)
    return quadratic, mean, Position(np.concatenate([np.ones_like(population), error])[None], zeros + 1)


def recentred(
    hierarchy: Hierarchy, problem: Problem, population: np.ndarray, spreads: np.ndarray, personal: np.ndarray
) -> Quadratic:
    """The picture drawn again, with its mean at these values.

    With many participants the posterior's bulk can lie far from its mode, where curvatures differ.
    """
    search, which = _Search(hierarchy, problem.units, problem.likelihood, None), list(hierarchy.varying)
    quadratic, gradient = search.quadratic(population, personal), np.zeros_like(personal)
    gradient[:, which] = (personal - population)[:, which] / np.asarray(hierarchy.scales(spreads)) ** 2
    slope = gradient + np.matvec(quadratic.curvature, personal - population)
    return quadratic._replace(slope=slope, prior_slope=-gradient.sum(axis=0))
