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
_KNEE = 2.0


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
def bend(
    hierarchy: Hierarchy, ridge: Ridge, personal: Array, warp: Array | float = 0, jointly: bool = True
) -> Array:
    """The change to make to [participant, coefficient] values, which will then be moved by `warp` too.

    It is two shears, so it keeps volume. Scales that must move together do so for all participants at
    once, which straightens their mean log SD; that is done only `jointly`.
    """
    index = {parameter.name: index for index, parameter in enumerate(hierarchy.free)}
    scales = _SCALES[ridge.steps is None :]
    own = _personal(hierarchy).keys() >= set(scales) and 1 in (len(scales), hierarchy.participants)
    wanted = ridge.moments + (ridge.slopes * (personal - ridge.anchor)[:, None]).sum(axis=-1)
    log_sd, mean = jax.vmap(partial(_moments, hierarchy, ridge.steps))(ridge.terms, personal + warp).T
    one_hot = np.eye(personal.shape[1], dtype="f4")
    change = jnp.zeros_like(personal)
    if own or (jointly and index.keys() >= set(scales)):  # only scaling them together sets the SD
        excess = log_sd - wanted[:, 0]
        excess = excess if own else jnp.full_like(excess, excess.mean())
        change -= excess[:, None] * one_hot[[index[name] for name in scales]].sum(axis=0)
        mean *= jnp.exp(-excess)
    return change + jnp.outer(wanted[:, 1] - mean, one_hot[index["shift_ms"]])


def motor_warp(hierarchy: Hierarchy, ridge: Ridge, personal: Array, room: Array) -> tuple[Array, Array]:
    """A change to [participant, coefficient] values, by the share `room` of each, and its log Jacobian.

    A short motor time hides in the decision's noise, so on the log scale a participant's likelihood is a
    plateau beside a narrow peak. This makes the sampler's coordinate about linear in motor time.
    """
    index = _personal(hierarchy).get("motor_ms")
    if index is None or ridge.steps is None or hierarchy.participants == 1:
        return jnp.zeros_like(personal), jnp.zeros(())
    # Measured in steps, it is untouched by the bend's scaling.
    signs = [{"motor_ms": 1, "step_ms": -1}.get(each.name, 0) for each in hierarchy.coefficients]
    offset, share = (personal - ridge.anchor) @ np.array(signs, "f4"), room[:, hierarchy.varying.index(index)]
    height = np.logaddexp(0, _KNEE)
    rate = height * (1 + np.exp(-_KNEE))  # gives a slope of one at the anchor
    linear = _KNEE + rate * offset
    level = jax.nn.softplus(linear) + 1e-30
    change, slope = jnp.log(level / height) - offset, rate * jax.nn.sigmoid(linear) / level - 1
    return jnp.zeros_like(personal).at[:, index].set(share * change), jnp.log1p(share * slope).sum()
