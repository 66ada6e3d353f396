"""Straighten the ridge along which decision, motor and shift times trade off.

A participant's data pin down the mean and SD of the total time, but say little about how it divides.
The values that keep both form a narrow, curved ridge, which NUTS can follow only in tiny steps. This
bijection bends each participant's values so that the SD and the mean are linear in the sampler's
coordinates. Like the Laplace map, it changes the sampler's speed and not its target.
"""

from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from ..models.hierarchy import Hierarchy, Units

# From scalar parameters to the mean and variance of the number of decision steps.
type StepMoments = Callable[[Mapping[str, Array]], tuple[Array, Array]]

_SCALES = ("step_ms", "motor_ms")


class Ridge(NamedTuple):
    """All but `steps` have a row for each participant."""

    steps: StepMoments | None
    terms: Array  # of one of their units
    anchor: Array  # the coefficients at which the bend changes nothing
    moments: Array  # [2] there
    slopes: Array  # [2, coefficient]


def _personal(hierarchy: Hierarchy) -> dict[str, int]:
    """The index of each parameter that every participant has their own value of."""
    own = hierarchy.varying if hierarchy.participants > 1 else range(len(hierarchy.free))
    return {parameter.name: index for index, parameter in enumerate(hierarchy.free) if index in own}


def _moments(hierarchy: Hierarchy, steps: StepMoments | None, terms: Array, own: Array) -> Array:
    """The log SD and the mean of the time without its shift. Both are exactly proportional to the scales."""
    values = hierarchy.values(own[None], Units(np.zeros(1, int), terms[None]))
    values = {name: value[0] for name, value in values.items()} | {
        parameter.name: jnp.exp((own * terms) @ np.equal(hierarchy.owner, index).astype("f4"))
        for index, parameter in enumerate(hierarchy.free)
        if parameter.name in _SCALES
    }
    mean = values["motor_ms"] * jnp.exp(values["motor_sd"] ** 2 / 2)
    variance = mean**2 * jnp.expm1(values["motor_sd"] ** 2)
    if steps is not None:
        count, spread = steps(values)
        mean, variance = mean + values["step_ms"] * count, variance + values["step_ms"] ** 2 * spread
    return jnp.stack([jnp.log(variance) / 2, mean])


@partial(jax.jit, static_argnums=0)
def find_ridge(hierarchy: Hierarchy, units: Units, steps: StepMoments | None, anchor: Array) -> Ridge | None:
    if "shift_ms" not in _personal(hierarchy):
        return None
    terms = units.terms[jnp.searchsorted(units.participant, jnp.arange(hierarchy.participants))]
    moments = partial(_moments, hierarchy, steps)
    return Ridge(
        steps, terms, anchor, *(jax.vmap(f)(terms, anchor) for f in (moments, jax.jacrev(moments, 1)))
    )


@partial(jax.jit, static_argnames=("hierarchy", "jointly"))
def bend(hierarchy: Hierarchy, ridge: Ridge, personal: Array, jointly: bool = True) -> Array:
    """The change to make to [participant, coefficient] values. It is two shears, so it keeps volume.

    Where a scale is shared, only the participants' mean log SD can be straightened, and only `jointly`.
    """
    index = {parameter.name: index for index, parameter in enumerate(hierarchy.free)}
    scales = _SCALES[ridge.steps is None :]
    own = _personal(hierarchy).keys() >= set(scales)
    wanted = ridge.moments + (ridge.slopes * (personal - ridge.anchor)[:, None]).sum(axis=-1)
    log_sd, mean = jax.vmap(partial(_moments, hierarchy, ridge.steps))(ridge.terms, personal).T
    one_hot = np.eye(personal.shape[1], dtype="f4")
    change = jnp.zeros_like(personal)
    if own or (jointly and index.keys() >= set(scales)):  # only scaling them together sets the SD
        excess = log_sd - wanted[:, 0]
        excess = excess if own else jnp.full_like(excess, excess.mean())
        change -= excess[:, None] * one_hot[[index[name] for name in scales]].sum(axis=0)
        mean *= jnp.exp(-excess)
    return change + jnp.outer(wanted[:, 1] - mean, one_hot[index["shift_ms"]])
