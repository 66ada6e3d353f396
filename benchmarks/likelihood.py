"""Total variation between the fast form and the full sequential simulator, over draws from the prior.

The outcome is the joint table of choice, onset and arrival. The simulation's own noise, which is the
distance that as many draws from the fast form itself would show, is subtracted.
Usage: likelihood.py [cho-lewis | K]...
"""

import sys

import numpy as np
import pandas as pd

from seqbayes import load_policy, read_grammar
from seqbayes.data.chains import uniform_grammar
from seqbayes.inference.fast_likelihood import networks_for
from seqbayes.models import fast_form
from seqbayes.models.observer import Observer
from seqbayes.models.parameters import Link, draw_priors
from seqbayes.models.response_parameters import PARAMETERS
from seqbayes.models.scripts import (
    draw_from,
    prior_from,
    random_priors,
    script_of,
    separate_trials,
    target_predictions,
)
from seqbayes.models.simulator import NEVER, play
from seqbayes.models.task import DEADLINE, screen_of

TRIALS, SETTINGS = 30_000, 16


def joint(networks: fast_form.Networks, inputs: np.ndarray, locations: int) -> np.ndarray:
    """[choice, onset, arrival] with one more step for never; a time-out stands under choice 0."""
    weights = fast_form.choice_weights(networks, inputs)
    first = np.asarray(fast_form.choice_table(weights))
    choice, onset = np.indices(first.shape) + np.array([0, 1])[:, None, None]
    delays = fast_form.delay_weights(
        networks, np.broadcast_to(inputs, (*first.shape, len(inputs))), choice, onset, locations
    )
    by_delay = np.asarray(delays[..., :-1] @ fast_form.BASIS)
    table = np.zeros((locations, NEVER, NEVER))
    for step in range(DEADLINE):
        table[1:, step, step + 1 : DEADLINE] = (
            first[1:, step, None] * by_delay[1:, step, : DEADLINE - step - 1]
        )
        table[0, step, step] = first[0, step]
    table[1:, :DEADLINE, -1] = (first[1:] - table[1:, :DEADLINE].sum(axis=-1)).clip(min=0)
    table[0, -1, -1] = weights[-1]
    return table / table.sum()


def distance(table: np.ndarray, outcomes: tuple[np.ndarray, ...], rng: np.random.Generator) -> float:
    choice, onset, arrival = outcomes
    counts = np.zeros_like(table)
    np.add.at(counts, (choice * (onset < NEVER), onset - 1, arrival - 1), 1)
    own = rng.multinomial(len(choice), table.ravel(), size=4)
    return (
        np.abs(counts / len(choice) - table).sum()
        - np.abs(own / len(choice) - table.ravel()).sum(axis=1).mean()
    ) / 2


def measure(screen: str, networks: fast_form.Networks | None = None) -> pd.DataFrame:
    grammar = (
        uniform_grammar([str(k) for k in range(int(screen))]) if screen.isdecimal() else read_grammar(screen)
    )
    policy, rng, locations = load_policy(), np.random.default_rng(2027), len(grammar.symbols)
    networks = networks or networks_for(grammar, policy)
    parameters = tuple(PARAMETERS[name] for name in Observer._fields[:-1])
    rows = []
    for values in np.asarray(Link.of(parameters).natural(draw_priors(parameters, (SETTINGS,), rng))):
        observer = Observer(*values)
        if grammar.centre:  # score one context and target, drawn as often as they occur
            states = grammar.sample(600, 250, rng)
            context, target = states[0, (at := rng.integers(1, 249)) - 1], states[0, at]
            script, prior = (
                script_of(grammar, states, observer),
                prior_from(target_predictions(grammar)[context], observer),
            )
            chosen = 2 * np.flatnonzero(
                (np.roll(states, 1) == context) & (states == target) & (np.arange(250) > 0)
            )
        else:
            prior = random_priors(1, locations, rng)[0]
            context, target, chosen = 0, int(draw_from(prior, rng)), slice(None)
            script = separate_trials(np.full(TRIALS, target), np.tile(prior, (TRIALS, 1)), observer)
        choice, onset, arrival, _ = (
            part[chosen] for part in play(screen_of(grammar), script, policy.logits, 1)
        )
        label = fast_form.labels(grammar, True, np.eye(locations)[[context]], np.array([target]))[0]
        table = joint(
            networks, fast_form.features(np.roll(prior, -target), observer, label, grammar.centre), locations
        )
        outcomes = ((choice - target) % locations, onset, arrival)
        first = distance(table.sum(axis=2, keepdims=True), (*outcomes[:2], np.ones_like(onset)), rng)
        rows.append(
            (observer.kappa, observer.error_cost, float(prior[target]), first, distance(table, outcomes, rng))
        )
    return pd.DataFrame(rows, columns=["kappa", "error_cost", "prior", "choice_onset", "with_arrival"])


if __name__ == "__main__":
    for screen in sys.argv[1:] or ["cho-lewis", "2", "4", "6", "7", "8"]:
        figures = measure(screen)[["choice_onset", "with_arrival"]].agg(["mean", "max"])
        print(screen, figures.round(4).to_dict(), flush=True)
