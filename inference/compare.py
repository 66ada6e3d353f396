"""Ranking fits of the same data by how well they predict what was left out."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
import xarray as xr

from ..data.errors import InputError
from .fit import attached, table_of
from .psis import pareto_k_limit, pointwise_loo
from .store import FitOrFolder, open_fit
from .summary import verdict

type Fits = Mapping[str, FitOrFolder] | Sequence[FitOrFolder]
type Unit = Literal["item", "trial"]

_GROUPS = {"item": "item_log_likelihood", "trial": "log_likelihood"}
_SMALL = 4  # nats; below this a difference's standard error is itself unreliable


def compare(fits: Fits, *, unit: Unit | None = None) -> pd.DataFrame:
    """One row a fit, best first, by PSIS leave-one-out cross-validation.

    `fits` are fits or their folders, in a list or by name. `unit` is what is left out: by default items
    for judgements, with the item effect integrated out, and otherwise trials.

    `elpd` is the summed log predictive density, in nats, and `elpd_diff` its distance behind the best;
    each has its standard error. `high_k` counts the units, out of `n`, whose Pareto k is too high for
    their estimate to be trusted, and `status` is the fit's verdict on convergence. Where the fits held
    rows out, `heldout` is their mean log density, and `heldout_diff` its difference a trial from the first
    row's, with a standard error over participants.
    """
    with ExitStack() as stack:
        named = {
            name: fit if isinstance(fit, xr.DataTree) else stack.enter_context(open_fit(fit))
            for name, fit in _named(fits).items()
        }
        (first, reference), *others = named.items()
        for name, fit in others:
            if difference := _difference(reference, fit):
                raise InputError(f"{first} and {name} cannot be compared: {difference}.")
        unit = unit or ("item" if any(_GROUPS["item"] in fit.children for fit in named.values()) else "trial")
        if unit not in _GROUPS:
            raise InputError(f"The unit to leave out is item or trial, not {unit!r}.")
        scores = {name: _leave_out(name, fit, unit) for name, fit in named.items()}
        order = sorted(named, key=lambda name: -scores[name]["elpd"].sum())
        rows = []
        for rank, name in enumerate(order, 1):
            score, behind = scores[name], scores[name]["elpd"] - scores[order[0]]["elpd"]
            row = {
                "model": name,
                "rank": rank,
                "unit": unit,
                "n": len(score),
                "elpd": score["elpd"].sum(),
                "se": _total_se(score["elpd"]),
                "elpd_diff": behind.sum(),
                "diff_se": _total_se(behind),
                "p_loo": score["p_loo"].sum(),
                "max_k": score["pareto_k"].max(),
                "high_k": int(score["high_k"].sum()),
                "status": verdict(named[name]).status,
            }
            rows.append(row | _heldout_scores(named[name], named[order[0]]))
        return pd.DataFrame(rows)


def separated(ranking: pd.DataFrame) -> pd.Series:
    """For each fit after the best, whether the data clearly put it behind."""
    rest = ranking.iloc[1:]
    return -rest["elpd_diff"] >= np.maximum(2 * rest["diff_se"], _SMALL)


def _named(fits: Fits) -> dict[str, FitOrFolder]:
    if isinstance(fits, str | Path | xr.DataTree) or len(fits) < 2:
        raise InputError("A comparison needs a list of two or more fits.")
    if isinstance(fits, Mapping):
        return dict(fits)
    names = [
        f"fit {index}" if isinstance(fit, xr.DataTree) else str(fit) for index, fit in enumerate(fits, 1)
    ]
    short = [Path(name).name for name in names]
    names = short if len(set(short)) == len(short) and all(short) else names
    if len(set(names)) < len(names):
        raise InputError(f"{max(names, key=names.count)} is named twice.")
    return dict(zip(names, fits, strict=True))


def _difference(one: xr.DataTree, other: xr.DataTree) -> str | None:
    """Why two fits' densities are not of the same things, if they are not."""
    for attr in ("kind", "outcome"):
        if one.attrs.get(attr) != other.attrs.get(attr):
            return f"one is of {one.attrs.get(attr)} and the other of {other.attrs.get(attr)}"
    held = [_heldout(fit).drop(columns="log_density") for fit in (one, other)]
    if not held[0].equals(held[1]):
        return "they held out different rows"
    observed = [fit["observed_data"].to_dataset() for fit in (one, other)]
    if not observed[0].equals(observed[1]):
        sizes = [f"{max(data.sizes.values()):,}" for data in observed]
        counts = f" ({sizes[0]} and {sizes[1]} observations)" if sizes[0] != sizes[1] else ""
        return f"they were fitted to different data{counts}. Fit both to the same rows"
    return None


def _leave_out(name: str, fit: xr.DataTree, unit: str) -> pd.DataFrame:
    if _GROUPS[unit] not in fit.children:
        raise InputError(f"{name} has no log-likelihood for each {unit}. Choose the other --unit.")
    (values,) = fit[_GROUPS[unit]].data_vars.values()
    try:
        score = pointwise_loo(values)
    except InputError as error:
        raise InputError(f"{name} cannot be ranked: {error}.") from error
    return score.assign(
        high_k=score["pareto_k"] > pareto_k_limit(values.sizes["chain"] * values.sizes["draw"])
    )


def _total_se(values: pd.Series) -> float:
    return float(np.sqrt(len(values) * values.var()))


def _heldout(fit: xr.DataTree) -> pd.DataFrame:
    if "heldout" not in attached(fit, "table"):
        return pd.DataFrame(columns=["log_density"])
    table = table_of(fit, "heldout")
    keys = list(table.columns.intersection(["participant", "block", "trial", "string"]))
    return table[[*keys, "log_density"]].sort_values(keys, kind="stable", ignore_index=True)


def _heldout_scores(fit: xr.DataTree, best: xr.DataTree) -> dict[str, float]:
    """Each trial counts equally, and the standard error is that of a mean clustered by participant."""
    held = _heldout(fit)
    if held.empty:
        return {}
    difference = held["log_density"] - _heldout(best)["log_density"]
    residuals = (difference - difference.mean()).groupby(held["participant"], observed=True).sum()
    return {
        "heldout": held["log_density"].mean(skipna=False),
        "heldout_diff": difference.mean(skipna=False),
        "heldout_se": np.sqrt(len(residuals) * residuals.var()) / len(held),
    }
