"""Parameters with a range and a prior on their natural scale, sampled on an unbounded one.

The unbounded scale is the logarithm (or the value itself) bent smoothly away at the range's ends.
Inside the range a spread or a contrast on it therefore reads as a log ratio (or a difference).
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import numpyro.distributions as dist
from jax import Array
from jax.typing import ArrayLike

from ..data.errors import InputError
from ..data.priors import Prior, parse_prior

FAR = 1e9  # an end that is never reached on the unbounded scale


@dataclass(frozen=True)
class Parameter:
    name: str
    prior: Prior
    low: float = -np.inf
    high: float = np.inf
    logarithmic: bool = False
    bend: float = 3.0  # how sharply the scale turns at the ends; 1 with a low of 0 gives the logit
    spread: float = 0.0  # scale of the half-normal prior on its SD over participants; 0 if shared
    typical: float = 0.0  # what a simulation takes unless told otherwise

    def with_prior(self, prior: Prior) -> "Parameter":
        low, high = max(self.low, prior.support[0]), min(self.high, prior.support[1])
        if low >= high:
            raise InputError(f"--prior {self.name}={prior} lies outside the range {self.low} to {self.high}.")
        bend = self.bend if self.logarithmic or high - low == np.inf else 8 / (high - low)
        return replace(self, prior=prior, low=low, high=high, bend=bend)

    def check(self, value: float) -> None:
        if not self.low <= value <= self.high:
            raise InputError(
                f"--set {self.name}={value:g}: it must lie between {self.low:g} and {self.high:g}."
            )


def positive(name: str, prior: str, low: float = 0, high: float = np.inf, **rest: float) -> Parameter:
    return Parameter(name, parse_prior(prior), low, high, True, **rest)


def rate(name: str, prior: str, high: float = 1, **rest: float) -> Parameter:
    return Parameter(name, parse_prior(prior), 0, high, True, 1.0, **rest)


def real(name: str, prior: str, low: float = -np.inf, high: float = np.inf, **rest: float) -> Parameter:
    return Parameter(name, parse_prior(prior), low, high, False, **rest)


class Link(NamedTuple):
    """From the unbounded scale to the natural one, for a vector of parameters."""

    low: np.ndarray
    high: np.ndarray
    bend: np.ndarray
    logarithmic: np.ndarray

    @classmethod
    def of(cls, parameters: Sequence[Parameter]) -> "Link":
        logarithmic = np.array([parameter.logarithmic for parameter in parameters], bool)
        ends = np.reshape([(parameter.low, parameter.high) for parameter in parameters], (-1, 2)).T
        low, high = np.where(logarithmic, np.log(ends.clip(1e-30, 1e30)), ends).clip(-FAR, FAR)
        return cls(low, high, np.array([parameter.bend for parameter in parameters]), logarithmic)

    def _bent(self, free: ArrayLike) -> Array:
        below, above = (jax.nn.softplus(self.bend * gap) for gap in (self.low - free, free - self.high))
        return jnp.add(free, (below - above) / self.bend)

    def natural(self, free: ArrayLike) -> Array:
        bent = self._bent(free)
        return jnp.where(self.logarithmic, jnp.exp(bent * self.logarithmic), bent)

    def free(self, natural: np.ndarray) -> np.ndarray:
        """The inverse of `natural`; the ends of the range map to infinity."""
        with np.errstate(divide="ignore", invalid="ignore"):
            bent = np.where(self.logarithmic, np.log(natural), natural).clip(self.low, self.high)
            below, above = (np.log(-np.expm1(self.bend * gap)) for gap in (self.low - bent, bent - self.high))
        return bent + (below - above) / self.bend

    def log_jacobian(self, free: ArrayLike) -> Array:
        above, below = (jax.nn.log_sigmoid(self.bend * gap) for gap in (free - self.low, self.high - free))
        slope = above + below
        return (
            slope
            + np.log(-np.expm1(self.bend * (self.low - self.high)))
            + self.logarithmic * self._bent(free)
        )


@partial(jax.jit, static_argnums=0)
def log_priors(parameters: tuple[Parameter, ...], free: Array) -> Array:
    """[..., parameter] each prior's log density on the unbounded scale, up to its truncation's constant."""
    link = Link.of(parameters)
    natural, total = link.natural(free), link.log_jacobian(free)
    low, high = np.reshape([(parameter.low, parameter.high) for parameter in parameters], (-1, 2)).T
    natural = jnp.clip(natural, low + 1e-30, high * (1 - 1e-7))  # where rounding reaches an end
    for family in sorted({parameter.prior.family for parameter in parameters} - {"Uniform"}):
        which = np.flatnonzero([parameter.prior.family == family for parameter in parameters])
        arguments = np.transpose([parameters[index].prior.arguments for index in which])
        density = getattr(dist, family)(*arguments, validate_args=False)
        total = total.at[..., which].add(density.log_prob(natural[..., which]))
    return total


@cache
def prior_quantiles(parameters: tuple[Parameter, ...]) -> np.ndarray:
    """[2000, parameter] evenly spaced quantiles on the unbounded scale, from ever finer grids."""
    if not parameters:
        return np.empty((2000, 0))
    levels = [1e-5, *(np.arange(2000) + 0.5) / 2000, 1 - 1e-5]
    grid = np.outer(np.sinh(np.linspace(-14, 14, 4001)) / 10, np.ones(len(parameters)))
    for _ in range(2):
        log_density = np.asarray(log_priors(parameters, (grid[1:] + grid[:-1]) / 2), float)
        log_mass = np.nan_to_num(log_density, nan=-np.inf) + np.log(np.diff(grid, axis=0))
        mass = np.pad(np.exp(log_mass - log_mass.max(axis=0)).cumsum(axis=0), ((1, 0), (0, 0)))
        found = np.transpose([np.interp(levels, m / m[-1], g) for m, g in zip(mass.T, grid.T, strict=True)])
        # Half of the next grid is even, and half follows the mass, so that heavy tails cost no detail.
        grid = np.sort(np.vstack([np.linspace(found[0] - 1e-3, found[-1] + 1e-3, 1999), found]), axis=0)
    return found[1:-1]


def draw_priors(
    parameters: tuple[Parameter, ...], shape: tuple[int, ...], rng: np.random.Generator
) -> np.ndarray:
    """[*shape, parameter] on the unbounded scale."""
    quantiles = prior_quantiles(parameters)
    return quantiles[rng.integers(len(quantiles), size=(*shape, len(parameters))), np.arange(len(parameters))]
