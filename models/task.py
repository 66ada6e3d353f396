"""Cho & Lewis's task, run on many lanes at once.

A script is a flat list of trials, cut into runs through which belief is carried. Each lane plays a
run and then takes the next free one, so no lane waits for a slow neighbour. Action K is the centre,
which in a task without centre trials is the neutral wait.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from ..data.grammar import Grammar
from ..data.limits import DEADLINE
from .observer import (
    Chain,
    Observer,
    chain_of,
    channel_log_likelihood,
    expectation,
    predictions_after,
    safe_log,
    symbol_belief,
    update,
    weighted_log_prior,
)
from .sampling import draw_sample


class Screen(NamedTuple):
    """Without centre trials nothing is carried: there is no chain, and the states are the symbols."""

    angles: np.ndarray  # [K]
    chain: Chain | None = None

    @property
    def emits(self) -> np.ndarray:
        return np.arange(len(self.angles) + 1) if self.chain is None else self.chain.emits


class Script(NamedTuple):
    target: np.ndarray  # [N] symbol; K on a centre trial
    observer: Observer  # of [N] arrays
    prior: np.ndarray  # [N, S] used on the first trial of a run
    starts: np.ndarray  # [runs + 1] each run's first trial, then N


class View(NamedTuple):
    """What a policy is shown."""

    states: Array  # [lanes, S] P(S)
    symbols: Array  # [lanes, K + 1] P(X)
    fixation: Array  # [lanes]
    clock: Array  # [lanes]
    kappa: Array  # [lanes]
    error_cost: Array  # [lanes]
    angles: Array  # [K]


# A policy maps a view to [lanes, K + 1] logits. Wrap it in `jax.tree_util.Partial` to pass it through jit.
type Policy = Callable[[View], Array]


class Lanes(NamedTuple):
    run: Array  # [lanes] counts on past the script's end, where the script repeats
    trial: Array  # [lanes] index into the script
    clock: Array  # [lanes] samples seen on this trial
    fixation: Array  # [lanes]
    log_belief: Array  # [lanes, S]


def screen_of(grammar: Grammar) -> Screen:
    return Screen(grammar.angles, chain_of(grammar) if grammar.centre else None)


def observer_at(script: Script, trial: Array) -> Observer:
    return jax.tree.map(lambda values: jnp.asarray(values)[trial], script.observer)


def sense(screen: Screen, script: Script, lanes: Lanes, key: Array) -> Lanes:
    """Take one more sample of the target."""
    observer = observer_at(script, lanes.trial)
    uniforms = jax.random.uniform(key, (2, len(lanes.trial)))
    seen = draw_sample(uniforms, jnp.asarray(script.target)[lanes.trial], screen.angles, observer)
    log_likelihood = channel_log_likelihood(seen, screen.angles, observer)
    return lanes._replace(
        clock=lanes.clock + 1, log_belief=update(lanes.log_belief, log_likelihood, screen.emits)
    )


def open_runs(screen: Screen, script: Script, run: Array) -> Lanes:
    """Lanes at the start of these runs, before any sample."""
    trial = jnp.asarray(script.starts)[run % (len(script.starts) - 1)]
    centre = jnp.full_like(trial, len(screen.angles))
    return Lanes(run, trial, jnp.zeros_like(trial), centre, safe_log(jnp.asarray(script.prior)[trial]))


def view_of(screen: Screen, script: Script, lanes: Lanes) -> View:
    observer, states = observer_at(script, lanes.trial), jnp.exp(lanes.log_belief)
    symbols = states if screen.chain is None else symbol_belief(states, screen.emits, len(screen.angles))
    kappa, cost, angles = map(jnp.asarray, (observer.kappa, observer.error_cost, screen.angles))
    return View(states, symbols, lanes.fixation, lanes.clock, kappa, cost, angles)


def choose(logits: Array, key: Array) -> Array:
    """Sample an action for each lane, by one uniform draw each."""
    cumulative = jax.nn.softmax(logits) @ np.triu(np.ones((logits.shape[-1],) * 2, "f4"))
    return (cumulative[:, :-1] <= jax.random.uniform(key, (len(logits), 1))).sum(axis=-1, dtype=jnp.int32)


class Feedback(NamedTuple):
    reward: Array
    wrong: Array  # a new look at a wrong location
    hit: Array
    done: Array


def judge(screen: Screen, script: Script, lanes: Lanes, action: Array) -> Feedback:
    """A hit earns (100 - t) / 100. Staying put and going back to the centre are free."""
    hit = action == jnp.asarray(script.target)[lanes.trial]
    wrong = ~hit & (action != lanes.fixation) & (action < len(screen.angles))
    reward = hit * (1 - lanes.clock / DEADLINE) - wrong * observer_at(script, lanes.trial).error_cost
    return Feedback(reward, wrong, hit, hit | (lanes.clock >= DEADLINE))


def advance(screen: Screen, script: Script, lanes: Lanes, action: Array, done: Array) -> Lanes:
    """Fixate the action, and move lanes that are done to their next trial, before its first sample."""
    lanes = lanes._replace(fixation=action)
    ended = done
    if screen.chain is not None:
        observer = observer_at(script, lanes.trial)
        prior = expectation(predictions_after(jnp.exp(lanes.log_belief), screen.chain), observer)
        carried = weighted_log_prior(prior, observer.grammar_weight)
        following = Lanes(lanes.run, lanes.trial + 1, jnp.zeros_like(lanes.clock), action, carried)
        end = jnp.asarray(script.starts)[lanes.run % (len(script.starts) - 1) + 1]
        ended = done & (following.trial >= end)
        lanes = select(done, following, lanes)
    free = lanes.run.max() + jnp.cumsum(ended, dtype=lanes.run.dtype)
    return select(ended, open_runs(screen, script, free), lanes)


def select(which: Array, chosen: Lanes, other: Lanes) -> Lanes:
    return jax.tree.map(lambda a, b: jnp.where(which.reshape(-1, *[1] * (a.ndim - 1)), a, b), chosen, other)


def begin(screen: Screen, script: Script, lanes: int, key: Array) -> Lanes:
    return sense(screen, script, open_runs(screen, script, jnp.arange(lanes, dtype=jnp.int32)), key)


def step(screen: Screen, script: Script, lanes: Lanes, action: Array, key: Array) -> tuple[Lanes, Feedback]:
    """Act, then take the next sample."""
    feedback = judge(screen, script, lanes, action)
    return sense(screen, script, advance(screen, script, lanes, action, feedback.done), key), feedback
