"""An observer that starts ignorant and counts transitions, forgetting a little with each trial."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from .arrays import AnyArray

BLOCK = 32  # a history's length is a multiple of this


class History(NamedTuple):
    transitions: np.ndarray  # [H, S, K] one for the context and target of each trial, in order
    position: np.ndarray  # [cell] the trial of the history at which each prediction is wanted
    context: np.ndarray  # [cell, S]


def _sums_before(values: Array, log_decay: Array) -> Array:
    """Along axis -2: the sum of all earlier entries, each decayed once for every entry in between."""
    between = np.subtract.outer(*[np.arange(values.shape[-2])] * 2) - 1
    return jnp.where(between >= 0, jnp.exp(log_decay * between.clip(min=0)), 0) @ values


def counts_before(transitions: Array, forgetting: AnyArray) -> Array:
    """[H, S, K] the decayed counts before each trial. Blocks turn the recursion into matrix products."""
    log_decay, within = jnp.log1p(-forgetting), np.arange(BLOCK)
    blocks = transitions.reshape(-1, BLOCK, transitions[0].size).astype(log_decay.dtype)
    earlier = _sums_before(jnp.exp(log_decay * within[::-1]) @ blocks, BLOCK * log_decay)
    counts = _sums_before(blocks, log_decay) + jnp.exp(log_decay * within)[:, None] * earlier[:, None]
    return counts.reshape(transitions.shape)


def learned_predictions(history: History, prior_strength: AnyArray, forgetting: AnyArray) -> Array:
    """[cell, 4, K] the Dirichlet posterior mean for the true context, then thrice for a confused one."""
    counts = counts_before(jnp.asarray(history.transitions), forgetting)[history.position]
    counts += prior_strength / counts.shape[-1]
    grammar = counts / counts.sum(axis=-1, keepdims=True)
    return jnp.stack(
        [(history.context[..., None] * grammar).sum(axis=-2), *[grammar.mean(axis=-2)] * 3], axis=-2
    )
