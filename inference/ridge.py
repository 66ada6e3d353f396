"""Straighten the ridge along which decision, motor and shift times trade off.

The data pin down the mean and SD of the total time, but say little about how it divides. The values
that keep both form a narrow, curved ridge, which NUTS can follow only in tiny steps. This bijection bends
the population values so that the SD and the mean are linear in the sampler's coordinates. Like the
Laplace map, it changes the sampler's speed and not its target.
"""

from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from ..models.hierarchy import Hierarchy
from ..models.parameters import Link

# From scalar parameters to the mean and variance of the number of decision steps.
type StepMoments = Callable[[Mapping[str, Array]], tuple[Array, Array]]

_SCALES = ("step_ms", "motor_ms")


class Ridge(NamedTuple):
    steps: StepMoments | None
    at_mode: Array  # [2] log SD and mean
    slopes: Array  # [2, coefficient]


def _index(hierarchy: Hierarchy) -> dict[str, int]:
    return {parameter.name: index for index, parameter in enumerate(hierarchy.free)}


def _moments(hierarchy: Hierarchy, steps: StepMoments | None, population: Array) -> Array:
    """The log SD and the mean of the time without its shift. Both scale exactly with exp of `_SCALES`."""
    index, natural = _index(hierarchy), Link.of(hierarchy.coefficients).natural(population)
    values = {name: jnp.asarray(value) for name, value in hierarchy.fixed} | {
        n: natural[i] for n, i in index.items()
    }
    mean = jnp.exp(population[index["motor_ms"]] + values["motor_sd"] ** 2 / 2)
    variance = mean**2 * jnp.expm1(values["motor_sd"] ** 2)
    if steps is not None:
        step, (count, spread) = jnp.exp(population[index["step_ms"]]), steps(values)
        mean, variance = mean + step * count, variance + step**2 * spread
    return jnp.stack([jnp.log(variance) / 2, mean])


@partial(jax.jit, static_argnums=0)
def find_ridge(hierarchy: Hierarchy, steps: StepMoments | None, mode: Array) -> Ridge | None:
    """None if the model has no such times, or one of them is fixed."""
    if not {"shift_ms", *_SCALES[steps is None :]} <= _index(hierarchy).keys():
        return None
    moments = partial(_moments, hierarchy, steps)
    return Ridge(steps, moments(mode), jax.jacrev(moments)(mode))


def bend(hierarchy: Hierarchy, ridge: Ridge, mode: Array, population: Array) -> tuple[Array, Array]:
    """The bent values, equal to the given ones to first order about the mode, and the log Jacobian."""
    shift = _index(hierarchy)["shift_ms"]
    wanted = ridge.at_mode + ridge.slopes @ (population - mode)
    log_sd, mean = _moments(hierarchy, ridge.steps, population)
    excess = log_sd - wanted[0]  # removing it is a shear, which keeps volume
    # The shift makes up the mean, in units of its value at the mode, and is kept positive.
    share = 1 + (population - mode)[shift] + (wanted[1] - mean * jnp.exp(-excess)) / jnp.exp(mode[shift])
    log_share = jnp.log(jax.nn.softplus(4 * share) / 4)
    scales = np.isin([coefficient.name for coefficient in hierarchy.coefficients], _SCALES)
    bent = (population - excess * scales).at[shift].set(mode[shift] + log_share)
    return bent, jax.nn.log_sigmoid(4 * share) - log_share
