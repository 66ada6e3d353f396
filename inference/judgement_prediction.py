"""What a saved fit of judgements predicts, for its own rows or for new strings and people."""

from collections.abc import Iterator, Mapping
from dataclasses import fields

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import logsumexp

from ..data.judgements import read_strings
from ..data.stimuli import Strings, as_source
from ..models.endorsement import Floats, Regression, lay_out, log_likelihood, log_odds, probabilities
from ..models.formula import formula_columns
from ..models.scoring import Measure, Scoring
from ..models.string_measures import MEASURES
from .fit import settings_of, table_of
from .judgement_table import ANSWERS, answer_counts, answer_values, scored
from .store import FitOrFolder, as_fit
from .summary import INTERVAL

_AT_ONCE = 1000  # rows
_NEW = "(new)"


def predict_judgements(
    fit: FitOrFolder,
    test: Strings | None = None,
    *,
    extra: Mapping[str, Measure] | None = None,
    seed: int = 0,
) -> pd.DataFrame:
    """Each row's probability of yes, or its expected rating, as `predicted` with a 95% interval.

    `test` holds strings and the columns that the formula names; by default, the fit's own rows. A
    participant or item that the fit has not seen, or no participant at all, is a new one from the
    population. `extra` supplies the measures that were given to the fit as functions.
    """
    fit = as_fit(fit, "judgements")
    settings = settings_of(fit)
    if test is None:
        table = table_of(fit, "scores")
        shown = table[["participant", "trial", "string"]]
    else:
        source, lists = as_source(test, "test"), table_of(fit, "training")
        known = (*MEASURES, *(extra or {}), "item", "participant")
        shown = read_strings(
            source, keep=[n for n in (*formula_columns(settings["formula"]), *lists) if n not in known]
        )
        scoring = Scoring(
            **{field.name: settings[field.name] for field in fields(Scoring) if field.name in settings}
        )
        table = scored(shown, lists, scoring, extra)
        table = table if "participant" in table else table.assign(participant=_NEW)
    values = answer_values(table_of(fit, "scores"))
    parts = []
    for _, eta, gaps in log_odds_of(fit, table, np.random.default_rng(seed)):
        expected = probabilities(eta, gaps) @ values
        parts.append(np.column_stack([expected.mean(axis=0), *np.quantile(expected, INTERVAL, axis=0)]))
    return shown.join(pd.DataFrame(np.vstack(parts), columns=["predicted", "lower_95", "upper_95"]))


def heldout_table(fit: xr.DataTree) -> pd.DataFrame:
    """Each held-out row's log predictive probability."""
    scores = table_of(fit, "scores")
    table = scores[scores["heldout"] == 1]
    counts = answer_counts(table, answer_values(scores))
    densities = [
        logsumexp(log_likelihood(eta, gaps, counts[rows]), axis=0) - np.log(len(eta))
        for rows, eta, gaps in log_odds_of(fit, table, np.random.default_rng(settings_of(fit)["seed"]))
    ]
    table = table.filter(["participant", "trial", "string", *ANSWERS]).assign(
        log_density=np.concatenate(densities)
    )
    return table.sort_values(["participant", "trial"], kind="stable", ignore_index=True)


def fitted_rows(fit: xr.DataTree) -> pd.DataFrame:
    """The scored rows that the likelihood has, in the order of `obs`."""
    scores = table_of(fit, "scores")
    return scores[scores["heldout"] == 0].reset_index(drop=True)


def log_odds_of(
    fit: xr.DataTree,
    table: pd.DataFrame,
    rng: np.random.Generator,
    draws: int = 2000,
    new_items: bool = False,
) -> Iterator[tuple[slice, Floats, Floats]]:
    """Rows of a scored table, a few at a time, with their eta [draws, rows] and the gaps [draws, C - 2]."""
    settings, categories = settings_of(fit), len(answer_values(table_of(fit, "scores")))
    model = lay_out(settings["formula"], table, categories, fitted_rows(fit))
    posterior = fit["posterior"].to_dataset()
    posterior = posterior.isel(
        draw=slice(None, None, -(-posterior.sizes["chain"] * posterior.sizes["draw"] // draws))
    )
    population, effects = _parameters(model, posterior, settings.get("set", {}), new_items, rng)
    weights, _, gaps = model.split(population)
    for start in range(0, len(table), _AT_ONCE):
        rows = slice(start, start + _AT_ONCE)
        yield (
            rows,
            log_odds(weights, effects, model.fixed[rows], model.level[:, rows], model.value[:, rows]),
            gaps,
        )


def _parameters(
    model: Regression,
    posterior: xr.Dataset,
    fixed: Mapping[str, float],
    new_items: bool,
    rng: np.random.Generator,
) -> tuple[Floats, Floats]:
    """Draws in the model's layout. The effects of levels that the fit lacks come from their population."""
    size = posterior.sizes["chain"] * posterior.sizes["draw"]
    named = {
        name: np.full(size, float(fixed[name])) if name in fixed else posterior[name].values.ravel()
        for name in model.parameters
    }
    effects = [np.empty((size, 0))]
    for term in model.varying:
        effects.append(rng.normal(0, named[term.spread][:, None], (size, len(term.levels))))
        if not (new_items and term.grouping == "item"):
            stored = posterior[term.name].values.reshape(size, -1)
            if term.grouping != "item" and term.weight in named:
                stored = stored - named[term.weight][:, None]
            effects[-1][:, : stored.shape[1]] = stored
    return np.column_stack(list(named.values())), np.hstack(effects)
