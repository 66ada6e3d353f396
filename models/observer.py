"""Cho & Lewis's perception module: a noisy channel, a noisy memory and Bayes' rule.

Symbols are the K locations and, last, the centre. Every function broadcasts over leading axes.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.scipy.special import i0e
from jax.typing import ArrayLike

from ..data.grammar import Grammar

IMPOSSIBLE = -1e30  # stands for log 0, so that sums and gradients stay finite


class Observer(NamedTuple):
    """The defaults are the paper's module 1, with its reward and a fully trusted grammar."""

    kappa: ArrayLike = 1.0
    false_positive: ArrayLike = 0.05
    false_negative: ArrayLike = 0.05
    eta_noise: ArrayLike = 0.001
    eta_rand: ArrayLike = 0.1
    eta_trans: ArrayLike = 0.1
    error_cost: ArrayLike = 1.0
    grammar_weight: ArrayLike = 1.0


class Evidence(NamedTuple):
    """Sufficient statistics of samples: the counts on the ring and at the centre, and their resultant."""

    ring: Array
    centre: Array
    cos: Array
    sin: Array


class Chain(NamedTuple):
    """The observer's hidden Markov chain over S states."""

    emits: np.ndarray  # [S] the symbol that each state shows
    transition: np.ndarray  # [S, S]
    confusions: np.ndarray  # [4, S, S] none, rand, sim1, sim2
    before: np.ndarray  # [4, S] the first trial's prior under each kind of confusion


def safe_log(p: ArrayLike) -> Array:
    p = jnp.asarray(p)
    return jnp.where(p > 0, jnp.log(jnp.where(p > 0, p, 1.0)), IMPOSSIBLE)


def evidence(angle: ArrayLike, on_ring: ArrayLike) -> Evidence:
    """The statistics of single samples; `angle` is ignored for those at the centre."""
    angle = jnp.where(on_ring, angle, 0.0)
    ring = jnp.asarray(on_ring, angle.dtype)
    return Evidence(ring, 1 - ring, ring * jnp.cos(angle), ring * jnp.sin(angle))


def channel_log_likelihood(seen: Evidence, angles: ArrayLike, observer: Observer) -> Array:
    """[..., K + 1] log p(samples | symbol), from the paper's Table 3.

    A target gives a von Mises sample, or the centre with probability beta. The centre gives
    itself, or a uniform angle with probability alpha.
    """
    kappa, alpha, beta = map(jnp.asarray, (observer.kappa, observer.false_positive, observer.false_negative))
    hit = safe_log(1 - beta) - jnp.log(2 * jnp.pi * i0e(kappa)) - kappa
    present = seen.ring * hit + seen.centre * safe_log(beta)
    absent = seen.ring * safe_log(alpha / (2 * jnp.pi)) + seen.centre * safe_log(1 - alpha)
    # As one matrix product: XLA would otherwise compute each term again for every symbol.
    terms = jnp.stack(jnp.broadcast_arrays(kappa * seen.cos, kappa * seen.sin, present, absent), axis=-1)
    ring = jnp.stack([jnp.cos(angles), jnp.sin(angles), jnp.ones_like(angles), jnp.zeros_like(angles)])
    return terms @ jnp.column_stack([ring, jnp.array([0, 0, 0, 1])])


def update(log_belief: Array, log_likelihood: Array, emits: ArrayLike) -> Array:
    """[..., S] the log posterior over states: each state has the likelihood of the symbol it emits."""
    return jax.nn.log_softmax(log_belief + log_likelihood[..., emits])


def symbol_belief(belief: Array, emits: ArrayLike, locations: int) -> Array:
    """[..., K + 1] P(X) from P(S)."""
    return belief @ jax.nn.one_hot(emits, locations + 1, dtype=belief.dtype)


def confusion_mixture(observer: Observer) -> Array:
    """[..., 4] the weights of no confusion, rand, sim1 and sim2."""
    noise, rand, trans = jnp.broadcast_arrays(observer.eta_noise, observer.eta_rand, observer.eta_trans)
    similar = noise * (1 - rand)
    return jnp.stack([1 - noise, noise * rand, similar * (1 - trans), similar * trans], axis=-1)


def expectation(predictions: ArrayLike, observer: Observer) -> Array:
    """[..., S] the prior from [..., 4, S] predictions, one for each way that memory may have gone."""
    return (confusion_mixture(observer)[..., None] * predictions).sum(axis=-2)


def weighted_log_prior(prior: Array, weight: ArrayLike) -> Array:
    """log of prior ** weight, renormalised. People who use the grammar in part have a weight below one.

    The floor, a millionth at weight 0 and nothing at weight 1, keeps the weight smooth at exact zeros.
    """
    weight = jnp.asarray(weight)[..., None]
    return jax.nn.log_softmax(weight * safe_log(prior + 1e-6 * (1 - weight) ** 2))


def chain_of(grammar: Grammar) -> Chain:
    """With centre trials the states are (x, centre) for each of the grammar's, then (centre, x)."""
    size = len(grammar.states)
    kind = grammar.classes[grammar.emits]
    similar = (kind[:, None] == kind).astype(float)
    if grammar.centre:
        zero = np.zeros((size, size))
        emits = np.concatenate([grammar.emits, np.full(size, len(grammar.symbols))])
        transition = np.block([[zero, grammar.transition], [np.eye(size), zero]])
        sim1, sim2 = np.kron(np.eye(2), similar), np.kron(1 - np.eye(2), similar)
    else:  # nothing to transpose with
        emits, transition, sim1, sim2 = grammar.emits, grammar.transition, similar, similar
    confusions = np.stack([np.eye(len(emits)), np.ones_like(sim1), sim1, sim2])
    confusions /= confusions.sum(axis=-1, keepdims=True)
    if grammar.centre:
        before = np.concatenate([np.zeros(size), grammar.start]) @ confusions @ transition
    else:
        before = np.tile(grammar.start, (4, 1))
    return Chain(emits, transition, confusions, before)


def predictions_after(belief: Array, chain: Chain) -> Array:
    """[..., 4, S] the next state under each kind of confusion: P(S) . P'(S -> S') . P(S' -> S)."""
    return jnp.einsum("...s,cst->...ct", belief, chain.confusions @ chain.transition)
