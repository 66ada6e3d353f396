"""Shorter fits beside the main one: its weights adjusted for confounds, and the standard theories."""

import logging
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
import xarray as xr

from .claim import Run
from .compare import compare
from .endorsement_fit import (
    DIFFERENCE,
    Problem,
    first_redundant,
    item_group,
    observed_group,
    pose,
    posterior_group,
)
from .endorsement_sampler import Sampling, sample
from .fit import make_fit
from .summary import summary

CONFOUNDS = ("grammatical", "old")
THEORIES = {
    "S-measure": ("s_forward", "s_backward"),
    "chunk strength": ("chunk_strength", "anchor_strength"),
    "novelty": ("chunk_novelty", "anchor_novelty"),
    "similarity": ("similarity",),
    "grammaticality": ("grammatical",),
    "chance": (),
}


def adjusted_weights(main: Problem, formula: str, sampling: Sampling, run: Run) -> pd.DataFrame | None:
    """The summary of the weights with grammaticality and old/new added, unless neither adds anything."""
    added = _informative(main.table, CONFOUNDS, main.model.fixed)
    if not added or not set(main.model.weights) & set(main.priors) - {"intercept"}:
        return None
    problem = pose(" + ".join([formula, *added]), main.table, main.values, main.priors, main.fixed)
    brief = replace(sampling, chains=min(sampling.chains, 2), draws=max(sampling.draws * 2 // 5, 10))
    fit = side_fit(problem, brief, run, "adjusted", by_item=False)
    table = summary(fit).drop(columns=["prior_sd", "contraction", "informed", "converged", "level"])
    table = table[table["parameter"].isin({*problem.model.weights, DIFFERENCE} - {"intercept"})]
    return table.assign(
        divergences=int(fit["sample_stats"]["diverging"].sum()), adjusted_for=" and ".join(added)
    )


def theory_formulas(table: pd.DataFrame) -> tuple[dict[str, str], list[str]]:
    """The theories that these rows can test, with notes on the rest.

    Each has weights that vary by participant and an effect for each item, like the default model.
    """
    formulas, notes = {}, []
    for name, measures in THEORIES.items():
        usable = _informative(table, measures, np.ones((len(table), 1)))
        if missing := [measure for measure in measures if measure not in usable]:
            outcome = "goes without it" if usable else "is not ranked"
            notes.append(
                f"{' and '.join(missing)}: absent, incomplete or redundant here, so {name} {outcome}."
            )
        if usable or not measures:
            terms = " + ".join(["1", *usable])
            formulas[name] = f"{terms} + ({terms} | participant) + (1 | item)"
    return formulas, notes


def rank_theories(main: Problem, sampling: Sampling, run: Run) -> tuple[pd.DataFrame | None, list[str]]:
    """`compare` on `theory_formulas`, and its notes."""
    (formulas, notes), fits = theory_formulas(main.table), {}
    if len(formulas) < 2:
        return None, notes
    for number, (name, formula) in enumerate(formulas.items()):
        logging.getLogger("seqbayes").info("Fitting the theory: %s.", name)
        problem = pose(formula, main.table, main.values, {}, {})
        fits[name] = side_fit(problem, sampling, run, f"theory{number}", by_item=True)
    ranking = compare(fits)
    return ranking.assign(formula=ranking["model"].map(formulas)), notes


def _informative(table: pd.DataFrame, names: tuple[str, ...], given: np.ndarray) -> list[str]:
    """Those of the columns that are complete, and that do not follow from `given` or from each other."""
    kept: list[str] = []
    given = np.column_stack([np.ones(len(table)), given])
    while (index := first_redundant(given)) is not None:
        given = np.delete(given, index, axis=1)
    for name in names:
        complete = name in table and table[name].notna().all()
        if complete and first_redundant(np.column_stack([given, table[[*kept, name]]])) is None:
            kept.append(name)
    return kept


def side_fit(
    problem: Problem, sampling: Sampling, run: Run, stage: str, *, by_item: bool, threads: int | None = None
) -> xr.DataTree:
    """The population and the first participant, with what `compare` needs if `by_item`."""
    draws = sample(problem, sampling, run, stage, threads)
    posterior = posterior_group(problem, draws.named, draws.effects)
    posterior = posterior.drop_dims(set(posterior.dims) - {"chain", "draw", "participant"})
    groups: Mapping[str, xr.Dataset] = {
        "posterior": posterior.isel(participant=[0], missing_dims="ignore"),
        "sample_stats": draws.statistics,
        "observed_data": observed_group(problem),
    } | ({"item_log_likelihood": item_group(problem, draws.population, draws.effects)} if by_item else {})
    return make_fit(groups, kind="judgements", settings={})
