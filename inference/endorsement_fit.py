"""One formula on one scored table: its checks, and its draws as ArviZ groups."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike, NDArray

from ..data.errors import InputError
from ..data.priors import Prior, parse_priors
from ..models.endorsement import (
    Floats,
    Regression,
    check_values,
    default_priors,
    draw_answers,
    lay_out,
    log_likelihood,
    log_odds,
)
from ..models.item_likelihood import item_log_likelihood
from .judgement_table import ANSWERS, answer_counts

DIFFERENCE = "w_forward_minus_backward"
_STORED_VALUES = 4_000_000  # in log_likelihood; posterior_predictive has a quarter as many
_ITEM_DRAWS = 1000
_AT_ONCE = 50_000  # draws times rows


@dataclass(frozen=True, eq=False)
class Problem:
    """Everything that decides a posterior. Each parameter has either a prior or a fixed value."""

    table: pd.DataFrame
    values: NDArray[np.int64]  # the possible answers
    model: Regression
    counts: NDArray[np.int64]
    priors: Mapping[str, Prior]
    fixed: Mapping[str, float]


def pose(
    formula: str,
    table: pd.DataFrame,
    values: NDArray[np.int64],
    prior: Mapping[str, str | Prior],
    fixed: Mapping[str, float],
) -> Problem:
    """Lay out the model, refusing one whose weights the table cannot tell apart."""
    counts = answer_counts(table, values)
    if np.count_nonzero(counts.sum(axis=0)) < 2:
        raise InputError("every answer is the same, so there is nothing for the measures to predict")
    model = lay_out(formula, table, len(values))
    check_values(model, fixed)
    chosen = parse_priors(prior, model.parameters)
    for name, given in chosen.items():
        if name in fixed:
            raise InputError(f"{name} has both --set and --prior; choose one")
        if name not in model.weights and given.support[0] < 0:
            raise InputError(
                f"--prior {name}={given}: {name} cannot be negative; use HalfNormal or LogNormal"
            )
    priors = {name: given for name, given in (default_priors(model) | chosen).items() if name not in fixed}
    if not priors:
        raise InputError("the model has no parameter left to fit")
    slopes = [(term.weight, column) for term, column in zip(model.varying, model.value, strict=True)]
    for name, column in [*zip(model.weights, model.fixed.T, strict=True), *slopes]:
        if name not in fixed and np.abs(column).max() < 1e-9:
            raise InputError(
                f"the predictor of {name} does not vary in these data; leave it out with --formula"
            )
    free = [index for index, name in enumerate(model.weights) if name in priors]
    if (index := first_redundant(model.fixed[:, free])) is not None:
        names = [model.weights[position] for position in free]
        raise InputError(
            f"the predictor of {names[index]} follows exactly from those of {', '.join(names[:index])}, so "
            "the data cannot tell their weights apart; leave one out with --formula"
        )
    return Problem(table, values, model, counts, priors, fixed)


def first_redundant(columns: Floats) -> int | None:
    """The first column that is a linear combination of those before it, if any is."""
    new = np.zeros(columns.shape[1])
    new[: min(columns.shape)] = np.abs(np.linalg.qr(columns, mode="r").diagonal())
    redundant = np.flatnonzero(new <= 1e-7 * np.linalg.norm(columns, axis=0) + 1e-9)
    return int(redundant[0]) if len(redundant) else None


def population_group(problem: Problem, draws: Mapping[str, Floats]) -> xr.Dataset:
    """The free population parameters [chain, draw], and the forward-backward difference."""
    named = {name: draws[name] for name in problem.priors}
    both: dict[str, ArrayLike] = {**problem.fixed, **named}
    if {"w_forward", "w_backward"} <= set(both) and not {"w_forward", "w_backward"}.isdisjoint(named):
        named[DIFFERENCE] = np.subtract(both["w_forward"], both["w_backward"])
    chains, length = next(iter(named.values())).shape
    variables = {name: (("chain", "draw"), values) for name, values in named.items()}
    return xr.Dataset(variables, {"chain": range(chains), "draw": range(length)})


def posterior_group(problem: Problem, named: Mapping[str, Floats], effects: Floats) -> xr.Dataset:
    """`population_group`, with each participant's own weights and each item's effect."""
    group = population_group(problem, named)
    for index, term in enumerate(problem.model.varying):
        values = effects[..., problem.model.term == index]
        if term.grouping != "item" and term.weight in named:
            values += named[term.weight][..., None]
        levels = {term.grouping: np.array(term.levels, dtype=str)}
        group[term.name] = xr.DataArray(values, levels, ("chain", "draw", term.grouping))
    return group


def observed_group(problem: Problem) -> xr.Dataset:
    """The answers, with whose they are and to what."""
    table = problem.table
    answers = {name: ("obs", table[name].to_numpy()) for name in ANSWERS if name in table}
    labels = {f"obs_{name}": ("obs", table[name].to_numpy(str)) for name in ("participant", "item")}
    return xr.Dataset(answers, {"obs": range(len(table))} | labels)


def draw_study(
    problem: Problem, values: Mapping[str, ArrayLike], count: int, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """[1, count, ...] population values, from each free one's `values`, and effects drawn around them."""
    model, values = problem.model, {**problem.fixed, **values}
    population = np.stack(
        [np.broadcast_to(values[name], (1, count)) for name in model.parameters], -1, dtype=float
    )
    return population, rng.normal(0, model.split(population)[1][..., model.term])


def predictive_group(
    problem: Problem, population: Floats, effects: Floats, rng: np.random.Generator
) -> xr.Dataset:
    """New answers at these draws, thinned to a bounded size."""

    def answers(eta: Floats, population: Floats, _: Floats) -> NDArray[np.int32]:
        drawn = draw_answers(eta, problem.model.split(population)[2], problem.counts.sum(axis=1), rng)
        return (problem.values[drawn] if "rating" in problem.table else drawn).astype(np.int32)

    return _by_row(answers, problem, population, effects, 4)


def likelihood_group(problem: Problem, population: Floats, effects: Floats) -> xr.Dataset:
    """Each row's log-likelihood, thinned to a bounded size."""

    def density(eta: Floats, population: Floats, _: Floats) -> NDArray[np.float32]:
        return log_likelihood(eta, problem.model.split(population)[2], problem.counts).astype(np.float32)

    return _by_row(density, problem, population, effects, 1)


def _by_row(
    function: Callable[..., NDArray], problem: Problem, population: Floats, effects: Floats, thinner: int
) -> xr.Dataset:
    observed, most = observed_group(problem), max(400, _STORED_VALUES // len(problem.table)) // thinner
    values = _over_draws(function, problem.model, population, effects, most, observed["obs"])
    return values.to_dataset(name=next(iter(observed)))


def item_group(problem: Problem, population: Floats, effects: Floats) -> xr.Dataset:
    """`item_log_likelihood`: each item's answers together, with its effect (if it has one) integrated out."""
    model, counts = problem.model, problem.counts
    items = sorted(set(problem.table["item"]))
    item = pd.Index(items).get_indexer(problem.table["item"])

    def density(eta: Floats, population: Floats, effects: Floats) -> Floats:
        _, spreads, gaps = model.split(population)
        if "item_sd" not in model.spreads or problem.fixed.get("item_sd") == 0:
            return np.array([np.bincount(item, row) for row in log_likelihood(eta, gaps, counts)])
        term = model.spreads.index("item_sd")
        return item_log_likelihood(
            eta, gaps, counts, item, effects[:, model.term == term], spreads[:, [term]]
        )

    labels = xr.DataArray(np.array(items), dims="item")
    return _over_draws(density, model, population, effects, _ITEM_DRAWS, labels).to_dataset(name="answers")


def _over_draws(
    function: Callable[[Floats, Floats, Floats], NDArray],
    model: Regression,
    population: Floats,
    effects: Floats,
    most: int,
    labels: xr.DataArray,
) -> xr.DataArray:
    """`function(eta, population, effects)` for at most `most` evenly spaced draws, a few at a time."""
    chains, length, _ = population.shape
    kept = np.arange(0, length, -(-chains * length // most))
    parts = []
    for chain in range(chains):
        for some in np.array_split(kept, min(len(kept), 1 + len(kept) * len(model.fixed) // _AT_ONCE)):
            values, own = population[chain, some], effects[chain, some]
            eta = log_odds(model.split(values)[0], own, model.fixed, model.level, model.value)
            parts.append(function(eta, values, own))
    coords = {"chain": range(chains), "draw": kept, labels.dims[0]: labels.values}
    return xr.DataArray(np.concatenate(parts).reshape(chains, len(kept), -1), coords, list(coords))
