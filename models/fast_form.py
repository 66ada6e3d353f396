"""The fast form of the likelihood: small networks from a prior and parameters to the table of outcomes.

A distribution over steps is a mixture of triangles on `KNOTS`, so a network gives a few weights for
each choice, and whatever it gives sums to one. Locations are counted round the ring from the target.
Each vector of weights ends with the mass that falls past the deadline.
"""

from collections.abc import Mapping

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from ..data.grammar import Grammar
from .arrays import AnyArray
from .observer import Observer, confusion_mixture
from .task import DEADLINE

type Networks = Mapping[str, AnyArray]

KNOTS = np.array([1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 14, 17, 20, 24, 28, 33, 39, 46, 54, 63, 74, 86, DEADLINE])
STEPS = np.arange(1, DEADLINE + 1)
BASIS = np.array([np.interp(STEPS, KNOTS, corner) for corner in np.eye(len(KNOTS))], "f4")  # [knot, step]
BASIS /= BASIS.sum(axis=1, keepdims=True)
_LOWER = np.minimum(np.searchsorted(KNOTS, STEPS, "right") - 1, len(KNOTS) - 2)  # each step's first triangle
_PAIR = np.stack([BASIS[_LOWER, STEPS - 1], BASIS[_LOWER + 1, STEPS - 1]], axis=-1)
_BEYOND = 1 - np.pad(BASIS.cumsum(axis=1), ((0, 1), (1, 0))).T.clip(max=1)  # [steps allowed, weight]


def from_target(values: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Turn the last axis of [N, ..., K] values so that each row's target comes first."""
    order = (target[:, None] + np.arange(values.shape[-1])) % values.shape[-1]
    return np.take_along_axis(values, order.reshape(len(order), *[1] * (values.ndim - 2), -1), axis=-1)


def labels(grammar: Grammar, symmetric: bool, context: np.ndarray, target: np.ndarray) -> np.ndarray:
    """[N, ...] what the networks must know of a trial besides its prior."""
    shown = np.eye(len(grammar.symbols), dtype="f4")[target]
    if grammar.centre:
        return np.hstack([shown, context], dtype="f4")
    return shown[:, :0] if symmetric else shown


def features(prior: Array, observer: Observer, label: ArrayLike, carried: bool) -> Array:
    """The networks' input, from the [..., K] prior with the target first.

    `label` identifies the target and context where the prior alone does not. Belief that is `carried`
    through centre trials depends on the remaining parameters in ways that the prior does not show.
    """
    scalars = [jnp.log(observer.kappa) - 0.5, jnp.log(observer.error_cost), 5 * observer.false_negative - 1]
    if carried:
        confusions = jnp.moveaxis(confusion_mixture(observer), -1, 0)[1:]
        rates = (observer.false_positive, observer.false_negative, *confusions)
        scalars += [jnp.log(rate + 0.01) + 2.5 for rate in rates] + [2 * observer.grammar_weight - 1]
    columns = [jnp.broadcast_to(scalar, prior.shape[:-1])[..., None] for scalar in scalars]
    log_odds = jnp.log((prior + 3e-4) / (1.002 - prior))
    return jnp.concatenate([log_odds / 2 + 1, 3 * prior - 0.5, *columns, label], axis=-1)


def network(networks: Networks, name: str, inputs: Array) -> Array:
    depth = sum(key.startswith(f"{name}.weight") for key in networks)
    for layer in range(depth):
        inputs = inputs @ networks[f"{name}.weight{layer}"] + networks[f"{name}.bias{layer}"]
        if layer < depth - 1:
            inputs = (inputs + jnp.sqrt(inputs**2 + 1)) / 2 - 0.5  # smooth, and cheaper than softplus
    return inputs


def choice_weights(networks: Networks, inputs: Array) -> Array:
    """[..., K * knots + 1] for the first choice and its onset."""
    return jax.nn.softmax(network(networks, "choice", inputs))


def return_weights(networks: Networks, inputs: Array) -> Array:
    """[..., knots + 1] for the step at which the following centre trial ends."""
    return jax.nn.softmax(network(networks, "return", inputs))


def delay_weights(networks: Networks, inputs: Array, choice: Array, onset: Array, locations: int) -> Array:
    """[..., knots + 1] for the steps from a wrong first look to arrival."""
    when = jnp.stack([jnp.log(onset) - 2, onset / 30], axis=-1)
    inputs = jnp.concatenate([inputs, jax.nn.one_hot(choice, locations), when], axis=-1)
    return jax.nn.softmax(network(networks, "delay", inputs))


def step_probability(weights: Array, step: Array, choice: ArrayLike = 0) -> Array:
    """[..., M] the chances of M outcomes, from [..., weight]; a step past the deadline is a time-out."""
    index = jnp.minimum(step, DEADLINE) - 1
    lower, pair = choice * len(KNOTS) + jnp.asarray(_LOWER)[index], jnp.asarray(_PAIR)[index]
    below, above = (jnp.take_along_axis(weights, lower + i, axis=-1, mode="clip") for i in (0, 1))
    return jnp.where(step > DEADLINE, weights[..., -1:], below * pair[..., 0] + above * pair[..., 1])


def arrival_probability(weights: Array, onset: Array, arrival: Array) -> Array:
    """p(arrival | a wrong first look at `onset`), censored at the deadline, from its delay weights."""
    missed = (weights * jnp.asarray(_BEYOND)[DEADLINE - jnp.minimum(onset, DEADLINE)]).sum(axis=-1)
    reached = step_probability(weights, jnp.maximum(arrival - onset, 1)[..., None])[..., 0]
    return jnp.where(arrival > DEADLINE, missed, reached)


def choice_table(weights: Array) -> Array:
    """[..., choice, onset] in full."""
    return weights[..., :-1].reshape(*weights.shape[:-1], -1, len(KNOTS)) @ BASIS
