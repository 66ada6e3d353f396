"""Fitting the endorsement model to a study's judgements."""

import json
import logging
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ..data.errors import InputError
from ..data.filters import Where
from ..data.labels import Pairs, as_pairs, listing
from ..data.priors import Prior
from ..data.stimuli import Strings
from ..data.string_grammar import StringGrammar
from ..data.table import Source
from ..models.endorsement import DEFAULT_FORMULA, lay_out
from ..models.formula import build_design
from ..models.scoring import Measure, Scoring
from .claim import Run, claim
from .endorsement_fit import (
    Problem,
    draw_study,
    item_group,
    likelihood_group,
    observed_group,
    population_group,
    pose,
    posterior_group,
    predictive_group,
)
from .endorsement_sampler import Sampling, sample
from .fit import attach, make_fit, notes_of
from .judgement_prediction import heldout_table
from .judgement_table import Study, answer_values, read_study
from .rival_fits import adjusted_weights, rank_theories
from .sensitivity import log_prior_group

logger = logging.getLogger("seqbayes")

_TABLES = ("judgements", "training", "scores", "heldout", "adjusted", "theories")


def fit_judgements(
    data: Source,
    training: Strings | None = None,
    *,
    out: str | Path | None = None,
    formula: str = DEFAULT_FORMULA,
    theories: bool = False,
    holdout: str | None = None,
    set: Mapping[str, float] | None = None,
    prior: Mapping[str, str | Prior] | None = None,
    column: Pairs | None = None,
    where: Where = None,
    keys: Pairs | None = None,
    training_where: Where = None,
    training_by: Sequence[str] | None = None,
    grammar: str | Path | StringGrammar | None = None,
    extra: Mapping[str, Measure] | None = None,
    separator: str | None = None,
    mapping: Pairs | None = None,
    alphabet_size: int | None = None,
    online: bool = False,
    untrained: bool = False,
    chains: int = 4,
    draws: int = 1000,
    warmup: int = 300,
    target_accept: float = 0.8,
    seed: int = 0,
    overwrite: bool = False,
) -> xr.DataTree:
    """Fit the endorsement model to yes/no answers, counts or ratings, and save it in `out` if given.

    `formula` is lme4's, over the measures of `score` and the data's own columns; `item` is the string.
    Without `training`, the rows of `data` that meet `training_where` are the training lists. `theories`
    also fits and ranks the standard theories. `read_judgements` and `score` describe the options for
    reading and scoring.
    """
    formula = formula.split("~", 1)[-1].strip()  # the answers are found by their role
    sampling = Sampling(chains, draws, warmup, target_accept, seed)
    study = read_study(
        data,
        training,
        formula,
        Scoring(separator, as_pairs(mapping, "--map"), alphabet_size, online, untrained),
        column=column,
        where=where,
        keys=keys,
        training_where=training_where,
        training_by=training_by,
        holdout=holdout,
        extra=extra,
        grammar=grammar,
    )
    fitted = study.scores[study.scores["heldout"] == 0].reset_index(drop=True)
    if holdout is not None and len(fitted) in (0, len(study.scores)):
        raise InputError(f"--holdout {holdout} must be 1 in some rows and 0 in others")
    problem = pose(formula, fitted, answer_values(study.scores), prior or {}, set or {})
    if holdout is not None:  # a level or value that only held-out rows have must stop the fit now
        lay_out(formula, study.scores, len(problem.values), fitted)
    notes = _model_notes(problem, formula)
    for note in notes:
        logger.info(note)
    settings = {
        "data": ["judgements.csv"],
        "training": "training.csv",
        "formula": formula,
        "theories": theories,
        "holdout": holdout and "heldout",
        "set": dict(problem.fixed),
        "prior": {name: str(given) for name, given in problem.priors.items()},
        **asdict(study.scoring),
        **asdict(sampling),
    }
    writes = [f"{name}.csv" for name in _TABLES]
    with claim(out, study.scores, study.training, settings, overwrite=overwrite, writes=writes) as run:
        fit = run.finished
        if fit is None:
            logger.info("Sampling %d chains. The first fit on a machine also compiles the model.", chains)
            fit = run.save(_main_fit(problem, study, sampling, run, settings, notes))
        if "complete" not in fit.attrs:
            fit = replace(run, overwrite=True).save(_with_checks(fit, problem, sampling, run, settings))
        return fit


def _main_fit(
    problem: Problem,
    study: Study,
    sampling: Sampling,
    run: Run,
    settings: Mapping[str, Any],
    notes: list[str],
) -> xr.DataTree:
    draws = sample(problem, sampling, run, "chain")
    posterior, rng = (
        posterior_group(problem, draws.named, draws.effects),
        np.random.default_rng(sampling.seed),
    )
    imagined = draw_study(problem, {name: values[:50] for name, values in draws.prior.items()}, 50, rng)
    groups = {
        "posterior": posterior,
        "log_prior": log_prior_group(problem.priors, posterior),
        "sample_stats": draws.statistics,
        "prior": population_group(problem, {name: values[None] for name, values in draws.prior.items()}),
        "observed_data": observed_group(problem),
        "item_log_likelihood": item_group(problem, draws.population, draws.effects),
        "log_likelihood": likelihood_group(problem, draws.population, draws.effects),
        "posterior_predictive": predictive_group(problem, draws.population, draws.effects, rng),
        "prior_predictive": predictive_group(problem, *imagined, rng),
    }
    tables = {"judgements": study.judgements, "training": study.training, "scores": study.scores}
    return make_fit(groups, kind="judgements", settings=settings, notes=study.notes + notes, tables=tables)


def _with_checks(
    fit: xr.DataTree, problem: Problem, sampling: Sampling, run: Run, settings: Mapping[str, Any]
) -> xr.DataTree:
    """The saved fit, with the tables that need further work."""
    tables = {"adjusted": adjusted_weights(problem, settings["formula"], sampling, run)}
    notes: list[str] = []
    if settings["holdout"]:
        tables["heldout"] = heldout_table(fit)
    if settings["theories"]:
        tables["theories"], notes = rank_theories(problem, sampling, run)
    fit = attach(fit, tables={name: table for name, table in tables.items() if table is not None})
    fit.attrs = fit.attrs | {"notes": json.dumps(notes_of(fit) + notes), "complete": 1}
    return fit


def _model_notes(problem: Problem, formula: str) -> list[str]:
    notes = []
    varies = {term.grouping for term in problem.model.varying}
    for grouping in build_design(formula, problem.table).varying.keys() - varies:
        reason = "there is only one" if problem.table[grouping].nunique() == 1 else "each has only one answer"
        notes.append(f"Nothing varies by {grouping} in this model, because {reason}.")
    given = pd.DataFrame(problem.counts).groupby(problem.table["participant"]).sum()
    if len(same := given.index[((given > 0).sum(axis=1) == 1) & (given.sum(axis=1) > 1)]):
        notes.append(f"Always gave the same answer, and stays in the fit: {listing(same)}.")
    if len(problem.values) <= np.ptp(problem.values):
        notes.append(f"The scale is taken to be the ratings that were used: {listing(problem.values, 21)}.")
    return sorted(notes)
