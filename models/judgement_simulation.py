"""Judgements drawn from the endorsement model."""

import logging
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from ..data.errors import InputError
from ..data.export import write_csv
from ..data.judgements import read_strings
from ..data.labels import Pairs, as_pairs
from ..data.limits import ROWS, check_limit
from ..data.outputs import check_writable
from ..data.stimuli import Strings, as_source
from .endorsement import (
    DEFAULT_FORMULA,
    MAX_CATEGORIES,
    Floats,
    Regression,
    check_values,
    draw_answers,
    lay_out,
    log_odds,
)
from .scores import read_training
from .scoring import Scoring, score_table

# The paper fits no weights. These give correlations with S of about the size of its Table 1.
DEFAULT_WEIGHTS = {"w_forward": -1.0, "w_backward": -1.0, "w_average": -2.0}


def simulate_judgements(
    test: Strings,
    training: Strings,
    participants: int | None = None,
    *,
    formula: str = DEFAULT_FORMULA,
    set: Mapping[str, float] | None = None,
    ratings: int | None = None,
    between: str | None = None,
    seed: int = 0,
    separator: str | None = None,
    mapping: Pairs | None = None,
    alphabet_size: int | None = None,
    online: bool = False,
    untrained: bool = False,
    out: str | Path | None = None,
    overwrite: bool = False,
) -> pd.DataFrame:
    """Simulate a study in which each participant judges the test strings in a random order.

    Participants named in `test` or `training` keep their names and their own strings. With `between`, they
    take turns to get only the test rows with one value of that column. `ratings` is the number of points
    on a scale; by default answers are yes or no. `attrs["truth"]` holds the population values that were used.
    """
    if out is not None:
        check_writable(out, overwrite)
    points, rng = scale_points(ratings), np.random.default_rng(seed)
    trials, lists = plan_trials(read_strings(as_source(test, "test")), training, participants, between, rng)
    scoring = Scoring(separator, as_pairs(mapping, "--map"), alphabet_size, online, untrained)
    model = lay_out(formula, score_table(trials, lists, scoring).assign(item=trials["string"]), points)
    population = true_values(model, set or {})
    weights, spreads, gaps = model.split(population)
    eta = log_odds(weights, rng.normal(0, spreads[model.term]), model.fixed, model.level, model.value)
    answer = draw_answers(eta, gaps, np.ones(len(eta), np.int64), rng)
    trials = trials.assign(rating=answer + 1) if ratings else trials.assign(response=answer)
    trials.attrs = {"truth": dict(zip(model.parameters, population.tolist(), strict=True))}
    used = ", ".join(f"{name}={value:g}" for name, value in trials.attrs["truth"].items())
    logging.getLogger("seqbayes").info("Simulated %s answers with %s.", f"{len(trials):,}", used)
    if out is not None:
        write_csv(trials, out)
    return trials


def true_values(model: Regression, chosen: Mapping[str, float]) -> Floats:
    """The population parameters: those chosen, and defaults for the rest.

    A slope's spread defaults to a quarter of its size, so that a weight set to zero is zero for everyone.
    """
    check_values(model, chosen)
    values = {name: chosen.get(name, DEFAULT_WEIGHTS.get(name, 0.0)) for name in model.weights}
    for term in model.varying:
        values[term.spread] = 0.5 if term.weight == "intercept" else abs(values.get(term.weight, 0)) / 4
    values |= dict.fromkeys(model.gaps, 4 / model.categories) | dict(chosen)
    return np.array([values[name] for name in model.parameters], dtype=float)


def scale_points(ratings: int | None) -> int:
    if ratings is not None and not 2 <= ratings <= MAX_CATEGORIES:
        raise InputError(f"--ratings takes a scale of 2 to {MAX_CATEGORIES} points")
    return ratings or 2


def plan_trials(
    strings: pd.DataFrame,
    training: Strings,
    count: int | None,
    between: str | None,
    rng: np.random.Generator,
    default: int | None = None,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each participant's strings in a random order, and the training lists."""
    strings = strings.drop(columns=["trial", "response", "rating", "yes", "n"], errors="ignore")
    lists = read_training(as_source(training, "training"), {*strings, "participant"}, None, None, None)
    named = next(
        (table["participant"].unique() for table in (strings, lists) if "participant" in table), None
    )
    count = count if count is not None else default if named is None else len(named)
    if count is None or count < 1 or (named is not None and count > len(named)):
        raise InputError("--participants must be 1 or more, and no more than the lists name if they name any")
    check_limit(count * len(strings) * ("participant" not in strings), ROWS, "rows", "the simulation")
    people = pd.DataFrame(
        {
            "participant": [f"p{n + 1:0{len(str(count))}}" for n in range(count)]
            if named is None
            else named[:count]
        }
    )
    if between is not None:
        if between not in strings or "participant" in strings:
            raise InputError(f"--between {between}: the test list must have this column, and no participant")
        people[between] = np.resize(strings[between].unique(), count)
    shared = [name for name in people if name in strings]
    trials = people.merge(strings, on=shared) if shared else people.merge(strings, how="cross")
    trials = trials.iloc[np.lexsort((rng.random(len(trials)), pd.factorize(trials["participant"])[0]))]
    trials.insert(1, "trial", trials.groupby("participant").cumcount() + 1)
    return trials.reset_index(drop=True), lists
