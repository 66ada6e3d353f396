"""Scripts for the task: which targets are shown, to which observer, with what prior."""

import jax
import numpy as np

from ..data.grammar import Grammar
from .observer import Observer, chain_of, expectation, weighted_log_prior
from .task import Script


def spread(observer: Observer, shape: tuple[int, ...]) -> Observer:
    """The observer with every parameter as a flat array, after broadcasting to `shape`."""
    return Observer(*(np.broadcast_to(np.asarray(value, "f4"), shape).ravel() for value in observer))


@jax.jit
def prior_from(predictions: np.ndarray, observer: Observer) -> jax.Array:
    return jax.numpy.exp(weighted_log_prior(expectation(predictions, observer), observer.grammar_weight))


def target_predictions(grammar: Grammar) -> np.ndarray:
    """[S, 4, K] the next target after each of the grammar's states, under each kind of confusion."""
    size, chain = len(grammar.states), chain_of(grammar)
    # Only the states that show a target: a transposition has no part in this summary.
    confusions = chain.confusions[[0, 1, 2, 2], :size, :size]
    confusions = confusions / confusions.sum(axis=-1, keepdims=True)
    return (confusions @ grammar.prediction).transpose(1, 0, 2)


def separate_trials(target: np.ndarray, prior: np.ndarray, observer: Observer) -> Script:
    """Trials without centre trials between them: each has its own [N, K] prior over locations."""
    prior = np.pad(np.asarray(prior, "f4"), ((0, 0), (0, 1)))
    starts = np.arange(len(target) + 1, dtype="i4")
    return Script(target.astype("i4"), spread(observer, target.shape), prior, starts)


def carried_trials(grammar: Grammar, target: np.ndarray, first: np.ndarray, observer: Observer) -> Script:
    """Targets, each followed by a centre trial. `first` marks those that start a run."""
    chain, observer = chain_of(grammar), spread(observer, target.shape)
    starts = np.flatnonzero(first)
    # A run that a gap cut off in mid-sentence starts from ignorance.
    possible = (grammar.start @ grammar.emission)[target[starts]] > 0
    ignorant = (chain.emits < len(grammar.symbols)) / len(grammar.states)
    before = np.where(possible[:, None, None], chain.before, ignorant)
    prior = np.zeros((2 * len(target), len(chain.emits)), "f4")
    prior[2 * starts] = prior_from(before, Observer(*(np.asarray(value)[starts] for value in observer)))
    shown = np.column_stack([target, np.full_like(target, len(grammar.symbols))]).ravel()
    doubled = Observer(*(np.repeat(value, 2) for value in observer))
    return Script(shown.astype("i4"), doubled, prior, 2 * np.append(starts, len(target)).astype("i4"))


def script_of(grammar: Grammar, states: np.ndarray, observer: Observer) -> Script:
    """The script for [runs, length] paths through the grammar; parameters broadcast against them."""
    observer, target = spread(observer, states.shape), grammar.emits[states].ravel()
    first = np.broadcast_to(np.arange(states.shape[1]) == 0, states.shape).ravel()
    if grammar.centre:
        return carried_trials(grammar, target, first, observer)
    predictions = target_predictions(grammar).astype("f4")[np.roll(states, 1)].reshape(len(target), 4, -1)
    predictions[first] = grammar.start @ grammar.emission
    return separate_trials(target, np.asarray(prior_from(predictions, observer)), observer)


def random_priors(count: int, locations: int, rng: np.random.Generator) -> np.ndarray:
    """[count, K] priors from flat to nearly certain, with and without a floor under the unlikely."""
    concentration = np.exp(rng.uniform(np.log(0.08), np.log(3), (count, 1)))
    mass = rng.gamma(concentration, size=(count, locations)) + 1e-12
    floor = rng.random((count, 1)) ** 4
    mass = (1 - floor) * mass / mass.sum(axis=1, keepdims=True) + floor / locations
    mass **= np.clip(rng.uniform(0, 1.6, (count, 1)), None, 1.2)
    return mass / mass.sum(axis=1, keepdims=True)


def draw_from(probabilities: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """One index from each row."""
    return (probabilities.cumsum(axis=-1)[..., :-1] <= rng.random((*probabilities.shape[:-1], 1))).sum(-1)
