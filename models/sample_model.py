"""The observer on recorded samples, and the hidden Markov model that generates them."""

import jax
import jax.numpy as jnp
from jax import Array

from .arrays import Values
from .observer import (
    Chain,
    Evidence,
    Observer,
    channel_log_likelihood,
    expectation,
    predictions_after,
    safe_log,
    symbol_belief,
    update,
)
from .parameters import positive, rate

CHANNEL = (
    positive("kappa", "LogNormal(0.5, 1.5)", 0.01, 1000),
    rate("false_positive", "Beta(1, 4)"),
    rate("false_negative", "Beta(1, 4)"),
)


@jax.jit
def running_beliefs(
    chain: Chain, angles: Array, observer: Observer, seen: Evidence, opens: Array
) -> tuple[Array, Array]:
    """[sample, K + 1] P(X) after each sample, and the sample's log probability. `opens` marks new trials."""

    def one_sample(log_belief: Array, now: tuple[Array, Array]) -> tuple[Array, tuple[Array, Array]]:
        log_likelihood, new_trial = now
        prior = safe_log(expectation(predictions_after(jnp.exp(log_belief), chain), observer))
        log_prior = jnp.where(new_trial, prior, log_belief)
        posterior = update(log_prior, log_likelihood, chain.emits)
        return posterior, (posterior, jax.nn.logsumexp(log_prior + log_likelihood[chain.emits]))

    start, likelihoods = (
        safe_log(expectation(chain.before, observer)),
        channel_log_likelihood(seen, angles, observer),
    )
    posteriors: Array
    surprise: Array
    _, (posteriors, surprise) = jax.lax.scan(one_sample, start, (likelihoods, opens.at[0].set(False)))
    return symbol_belief(jnp.exp(posteriors), chain.emits, len(angles)), surprise


def log_density(chain: Chain, angles: Array, trials: Evidence, values: Values) -> Array:
    """[trial] log p(a trial's samples | earlier trials), with the states summed out.

    The experimenter's sequence follows the grammar, so memory has no part in it.
    """
    channel = Observer(**values)
    log_likelihood = channel_log_likelihood(trials, angles, channel)
    top = jax.lax.stop_gradient(log_likelihood.max(axis=-1, keepdims=True))
    # The floor lets the chain recover, should a trial's samples rule out all that the grammar allows.
    likelihood = jnp.exp(log_likelihood - top)[:, chain.emits] + 1e-15

    def one_trial(prior: Array, likelihood: Array) -> tuple[Array, Array]:
        joint = prior * likelihood
        return (joint / joint.sum()) @ chain.transition, joint.sum()

    return jnp.log(jax.lax.scan(one_trial, jnp.asarray(chain.before[0]), likelihood)[1]) + top[:, 0]
