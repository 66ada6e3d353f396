"""Teach the fast form's networks from the full simulator, by maximum likelihood."""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from ..agents.policy import Policy
from ..data.grammar import Grammar
from ..models import fast_form
from ..models.fast_form import KNOTS, Networks, from_target
from ..models.observer import Observer
from ..models.parameters import Link, draw_priors
from ..models.ranges import RANGES, random_observers
from ..models.response_parameters import PARAMETERS
from ..models.scripts import (
    draw_from,
    prior_from,
    random_priors,
    script_of,
    separate_trials,
    target_predictions,
)
from ..models.simulator import NEVER, play
from ..models.task import screen_of
from .fast_likelihood import is_symmetric

REPEATS = 16  # outcomes that share one row of inputs
CHUNK = 2**18 - 2**12  # target trials simulated at a time
RUN = 252  # target trials for each observer, where belief is carried
LIKELY = 0.6  # the share of those observers from the priors; the rest are from all over the ranges


class Examples(NamedTuple):
    """[rows, features] inputs, then [rows, REPEATS] outcomes; a choice of -1 pads a row."""

    inputs: np.ndarray
    choice: np.ndarray
    onset: np.ndarray
    arrival: np.ndarray
    back: np.ndarray


_features = jax.jit(fast_form.features, static_argnames="carried")


def _separate_examples(grammar: Grammar, policy: Policy, rng: np.random.Generator) -> Examples:
    rows, locations = CHUNK // REPEATS, len(grammar.symbols)
    prior, observer = random_priors(rows, locations, rng), random_observers((rows,), rng)
    target = draw_from(0.6 * prior + 0.4 / locations, rng)
    repeated = jax.tree.map(lambda values: np.repeat(values, REPEATS, axis=0), (target, prior, observer[:-1]))
    script = separate_trials(repeated[0], repeated[1], Observer(*repeated[2]))
    played = play(screen_of(grammar), script, policy.logits, int(rng.integers(2**31)))
    choice, onset, arrival, _ = (part.reshape(rows, REPEATS) for part in played)
    choice, prior = (choice - target[:, None]) % locations, from_target(prior, target)
    label = fast_form.labels(grammar, is_symmetric(grammar, policy), prior, target)
    views = [(prior, choice)]
    if is_symmetric(grammar, policy):
        views.append((prior[:, -np.arange(locations)], -choice % locations))
    return _joined(
        [Examples(_features(p, observer, label, False), c, onset, arrival, onset) for p, c in views]
    )


def _likely_observers(count: int, rng: np.random.Generator) -> Observer:
    """[count, 1] draws from the default priors."""
    parameters = tuple(PARAMETERS[name] for name in Observer._fields[:-1])
    values = np.asarray(Link.of(parameters).natural(draw_priors(parameters, (count, 1), rng)))
    return Observer(*np.moveaxis(values, -1, 0))


def _carried_examples(grammar: Grammar, policy: Policy, rng: np.random.Generator) -> Examples:
    """Whole sequences, so that the networks learn the carry-over of belief as it is."""
    runs, size, locations = CHUNK // RUN, len(grammar.states), len(grammar.symbols)
    weight = np.where(rng.random((runs, 1)) < 0.5, 1, rng.uniform(*RANGES["grammar_weight"], (runs, 1)))
    anyone = random_observers((runs, 1), rng)._replace(grammar_weight=weight)
    likely = rng.random((runs, 1)) < LIKELY
    observer = Observer(
        *(np.where(likely, *pair) for pair in zip(_likely_observers(runs, rng), anyone, strict=True))
    )
    states = grammar.sample(runs, RUN, rng)
    script = script_of(grammar, states, observer)
    played = play(screen_of(grammar), script, policy.logits, int(rng.integers(2**31)))
    choice, onset, arrival, _ = (part.reshape(runs, RUN, 2)[:, 1:] for part in played)
    target = grammar.emits[states[:, 1:]]
    outcomes = np.stack([(choice[..., 0] - target) % locations, onset[..., 0], *np.moveaxis(arrival, -1, 0)])

    # Gather the trials of each run, context and target into rows.
    cell = ((np.arange(runs)[:, None] * size + states[:, :-1]) * locations + target).ravel()
    order = np.argsort(cell, kind="stable")
    slot = (np.arange(len(cell)) - np.searchsorted(cell[order], cell[order])) % REPEATS
    packed = np.ones((4, (slot == 0).sum(), REPEATS), int)
    packed[0] = -1
    packed[:, (slot == 0).cumsum() - 1, slot] = outcomes.reshape(4, -1)[:, order]
    run, context, target = np.unravel_index(cell[order][slot == 0], (runs, size, locations))
    observer = Observer(*(np.asarray(values)[run, 0] for values in observer))
    prior = from_target(np.asarray(prior_from(target_predictions(grammar)[context], observer)), target)
    label = fast_form.labels(
        grammar, is_symmetric(grammar, policy), np.eye(size, dtype="f4")[context], target
    )
    return _joined([Examples(_features(prior, observer, label, True), *packed)])


def _joined(parts: list[Examples]) -> Examples:
    inputs, *outcomes = zip(*parts, strict=True)
    return Examples(np.concatenate(inputs, dtype="f4"), *(np.concatenate(o).astype("i1") for o in outcomes))


def simulate_examples(
    grammar: Grammar, policy: Policy, trials: int, rng: np.random.Generator, progress: Callable[[float], None]
) -> Examples:
    make, parts = _carried_examples if grammar.centre else _separate_examples, []
    for done in range(0, trials, CHUNK):
        progress(done / trials)
        parts.append(make(grammar, policy, rng))
    return _joined(parts)


def _learn(
    name: str,
    sizes: list[int],
    probability: Callable[..., Array],
    data: tuple[np.ndarray, ...],
    epochs: float,
    rng: np.random.Generator,
    batch: int = 1024,
) -> dict[str, np.ndarray]:
    """Fit one network so that `probability(networks, *rows of data)` is large."""
    networks = {}
    for layer, size in enumerate(pairwise(sizes)):
        networks[f"{name}.weight{layer}"] = (rng.normal(size=size) / size[0] ** 0.5).astype("f4")
        networks[f"{name}.bias{layer}"] = np.zeros(size[1], "f4")
    updates = max(500, int(epochs * len(data[0]) / batch))
    optimiser = optax.contrib.muon(optax.linear_schedule(0.02, 0, updates), weight_decay=0.01)

    @jax.jit
    def update(networks: Networks, state: optax.OptState, *rows: Array) -> tuple[Networks, optax.OptState]:
        rows = (rows[0], *(part.astype(jnp.int32) for part in rows[1:]))
        gradient = jax.grad(lambda networks: -jnp.log(probability(networks, *rows) + 1e-12).mean())(networks)
        change, state = optimiser.update(gradient, state, networks)
        return optax.apply_updates(networks, change), state

    state, queue = optimiser.init(networks), np.empty(0, int)
    for _ in range(updates):
        if len(queue) < batch:
            queue = np.resize(rng.permutation(len(data[0])), max(batch, len(data[0])))
        networks, state = update(networks, state, *(part[queue[:batch]] for part in data))
        queue = queue[batch:]
    return jax.device_get(networks)


def learn_choices(seen: Examples, locations: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
    def probability(networks: Networks, inputs: Array, choice: Array, onset: Array) -> Array:
        weights = fast_form.choice_weights(networks, inputs)
        return jnp.where(choice < 0, 1, fast_form.step_probability(weights, onset, choice))

    sizes = [seen.inputs.shape[1], 80, 80, 80, locations * len(KNOTS) + 1]
    return _learn("choice", sizes, probability, seen[:3], 14, rng)


def learn_delays(seen: Examples, locations: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
    def probability(networks: Networks, inputs: Array, choice: Array, onset: Array, arrival: Array) -> Array:
        weights = fast_form.delay_weights(networks, inputs, choice, onset, locations)
        return fast_form.arrival_probability(weights, onset, arrival)

    wrong = (seen.choice > 0) & (seen.onset < NEVER)
    data = (seen.inputs[wrong.nonzero()[0]], *(part[wrong] for part in seen[1:4]))
    sizes = [seen.inputs.shape[1] + locations + 2, 48, 48, len(KNOTS) + 1]
    return _learn("delay", sizes, probability, data, 3, rng, batch=2048)


def learn_returns(seen: Examples, rng: np.random.Generator) -> dict[str, np.ndarray]:
    def probability(networks: Networks, inputs: Array, choice: Array, back: Array) -> Array:
        return jnp.where(
            choice < 0, 1, fast_form.step_probability(fast_form.return_weights(networks, inputs), back)
        )

    sizes = [seen.inputs.shape[1], 64, 64, 64, len(KNOTS) + 1]
    return _learn("return", sizes, probability, (seen.inputs, seen.choice, seen.back), 8, rng)


def distil(grammar: Grammar, policy: Policy, trials: int, progress: Callable[[float], None]) -> Networks:
    """The networks for this screen and policy, from `trials` simulated trials."""
    rng, locations = np.random.default_rng(0), len(grammar.symbols)
    seen = simulate_examples(grammar, policy, trials, rng, lambda done: progress(0.7 * done))
    networks = learn_choices(seen, locations, rng)
    progress(0.9)
    networks |= learn_delays(seen, locations, rng)
    if grammar.centre:
        networks |= learn_returns(seen, rng)
    return networks
