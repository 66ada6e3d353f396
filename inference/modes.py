"""Find a posterior's modes, and draw the Gaussian picture of it at the highest."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from ..models.hierarchy import Hierarchy, Units
from ..models.parameters import draw_priors, log_priors, prior_quantiles
from ..models.units import Likelihood
from .laplace import Position, Problem, Quadratic, place, pointwise
from .ridge import StepMoments, bend, find_ridge

NUDGE = 0.01  # prior SDs, for central differences
STEPS = (1, 0.5, 0.25, 0.1, 0)
SCREENED = 16  # prior draws for each further start
RIVAL_NATS, APART = 6, 2.5  # a rival mode has about this much less mass at most, and is this many SDs away

type _Point = tuple[np.ndarray, np.ndarray]  # population and personal coefficients


class Start(NamedTuple):
    """In the sampler's coordinates."""

    mean: Position
    sd: Position
    modes: np.ndarray  # [mode, shared] from the mean to the highest mode, which is 0, and to its rivals


class _Mode(NamedTuple):
    log_mass: float
    quadratic: Quadratic
    spreads: np.ndarray
    error: np.ndarray  # the spreads' SDs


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
def _placed(
    hierarchy: Hierarchy, quadratic: Quadratic, spreads: Array, noise: Array
) -> tuple[dict[str, Array], Array]:
    """`place`, with every participant at their conditional mean."""
    personal = jnp.zeros((hierarchy.participants, len(hierarchy.varying)))
    return place(hierarchy, quadratic, Position(jnp.concatenate([noise, spreads])[None], personal))


@partial(jax.jit, static_argnums=0)
def _mode_given(hierarchy: Hierarchy, quadratic: Quadratic, spreads: Array) -> tuple[Array, Array, Array]:
    """The Gaussian's mean given the spreads, and the spreads' log marginal density up to a constant."""
    sites, log_jacobian = _placed(hierarchy, quadratic, spreads, jnp.zeros_like(quadratic.population))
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


def _ascend(search: _Search, population: np.ndarray, progress: Callable[[float], None]) -> _Mode:
    hierarchy = search.hierarchy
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
    height = search.scores(population, personal, scale).sum() + log_priors(hierarchy.spreads, spreads).sum()
    volume = _placed(hierarchy, quadratic, spreads, 0 * population)[1]
    return _Mode(float(np.nan_to_num(height + volume, nan=-np.inf)), quadratic, spreads, error)


def _modes(hierarchy: Hierarchy, found: list[_Mode]) -> np.ndarray:
    """`Start.modes`, from what each start led to, highest first."""
    best, origin = found[0], 0 * found[0].quadratic.population
    modes = [np.zeros(len(origin))]
    for mode in found[1:]:
        if mode.log_mass > best.log_mass - RIVAL_NATS:
            there = _mode_given(hierarchy, mode.quadratic, mode.spreads)[0]
            here, *moved = (
                _placed(hierarchy, best.quadratic, best.spreads, noise)[0]["population"]
                for noise in (origin, *np.eye(len(origin)))
            )
            offset = np.linalg.solve((np.array(moved) - here).T, there - here)
            if np.linalg.norm(modes - offset, axis=1).min() > APART:
                modes.append(offset)
    return np.pad(modes, ((0, 0), (0, len(best.spreads))))


def approximate(
    hierarchy: Hierarchy,
    units: Units,
    likelihood: Likelihood,
    steps: StepMoments | None,
    starts: int,
    progress: Callable[[float], None],
) -> tuple[Quadratic, Start]:
    """Climb from the priors' medians and, for further starts, from the likeliest of many prior draws."""
    search = _Search(hierarchy, units, likelihood, steps)
    tried = draw_priors(hierarchy.coefficients, (SCREENED * (starts - 1),), np.random.default_rng(0))
    fits = [search.trials(np.tile(point, (hierarchy.participants, 1))).sum() for point in tried]
    points = [
        np.median(prior_quantiles(hierarchy.coefficients), axis=0),
        *tried[np.argsort(np.negative(fits))],
    ]
    found: list[_Mode] = []
    for point in points[:starts]:
        found.append(_ascend(search, point, lambda share: progress((len(found) + share) / starts)))
    found.sort(key=lambda mode: -mode.log_mass)
    _, quadratic, spreads, error = found[0]
    zeros = np.zeros((hierarchy.participants, len(hierarchy.varying)))
    mean = Position(np.concatenate([0 * points[0], spreads])[None], zeros)
    sd = Position(np.concatenate([np.ones_like(points[0]), error])[None], zeros + 1)
    return quadratic, Start(mean, sd, _modes(hierarchy, found))


def recentred(
    hierarchy: Hierarchy, problem: Problem, population: np.ndarray, spreads: np.ndarray, personal: np.ndarray
) -> Quadratic:
    """The picture drawn again, with its mean at these values.

    With many participants the posterior's bulk can lie far from its mode, where curvatures differ.
    """
    search = _Search(hierarchy, problem.units, problem.likelihood, None)
    return centred(hierarchy, search.quadratic(population, personal), spreads)


def centred(hierarchy: Hierarchy, quadratic: Quadratic, spreads: np.ndarray) -> Quadratic:
    """With slopes that put its mean at the values where it was measured."""
    offset, which = np.asarray(quadratic.personal - quadratic.population), list(hierarchy.varying)
    gradient = np.zeros_like(offset)
    gradient[:, which] = offset[:, which] / np.asarray(hierarchy.scales(spreads)) ** 2
    slope = gradient + np.matvec(quadratic.curvature, offset)
    return quadratic._replace(slope=slope, prior_slope=-gradient.sum(axis=0))
