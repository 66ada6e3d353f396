"""The paper's question: how much do surprisal and entropy slow responses, in the data and the model?"""

import numpy as np
import pandas as pd
import xarray as xr

from .fit import table_of
from .store import FitOrFolder, as_fit

MEASURES = ("surprisal", "entropy")


def outcomes(fit: xr.DataTree) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    """The fitted trials, and [1 + replicate, trial] times and errors with the observed ones first."""
    seen, replicated = fit["observed_data"].to_dataset(), fit["posterior_predictive"].to_dataset()
    time, correct = (
        np.vstack([seen[name].values, *replicated[name].values])
        for name in ("rt_ms" if "rt_ms" in seen else "onset_steps", "correct")
    )
    trials = table_of(fit, "trials")
    trials = trials.assign(previous=trials.groupby("run")["target"].shift()).iloc[seen["obs"].values]
    return trials.reset_index(drop=True), time, 1 - correct


def _slopes(design: np.ndarray, time: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first two least-squares slopes and their standard errors; NaN for one that the others determine."""
    kept = ~np.isnan(time)
    design, time = design[kept], time[kept]
    products = design.T @ design
    inverse = np.linalg.pinv(products, rcond=1e-9, hermitian=True)
    slopes = inverse @ (design.T @ time)
    variance = ((time - design @ slopes) ** 2).sum() / max(len(time) - design.shape[1], 1)
    known = np.where(np.isclose(np.diag(inverse @ products), 1, atol=1e-4), 1, np.nan)
    return (known * slopes)[:2], (known * np.sqrt(variance * np.diag(inverse).clip(min=0)))[:2]


def information_effects(fit: FitOrFolder) -> pd.DataFrame:
    """Time for each bit of surprisal and of entropy, observed and as the fitted model predicts it.

    Each participant's correct times, capped at their 98th percentile, are regressed on both measures
    and on the fit's effects on time. The slopes are averaged, and the same is done to each replicate.
    With two locations the measures may be one, and an effect that cannot be told apart is left out.
    """
    fit = as_fit(fit, "responses")
    trials, time, error = outcomes(fit)
    known = (
        fit["constant_data"]
        .to_dataset()
        .to_pandas()
        .drop(columns=[f"time_{name}" for name in MEASURES], errors="ignore")
    )
    design = np.column_stack([known[list(MEASURES)], known.drop(columns=list(MEASURES)), np.ones(len(known))])
    time = np.where(error == 1, np.nan, time)
    people = [
        rows for rows in trials.groupby("participant").indices.values() if np.isfinite(time[0, rows]).any()
    ]
    found = np.array(
        [
            [
                _slopes(design[rows], times)
                for times in time[:, rows].clip(max=np.nanquantile(time[0, rows], 0.98))
            ]
            for rows in people
        ]
    ).reshape(len(people), len(time), 2, len(MEASURES))
    table = []
    for index, measure in enumerate(MEASURES):
        slopes, errors = (pd.DataFrame(found[:, :, part, index]) for part in (0, 1))
        if (slopes := slopes[slopes[0].notna()]).empty:
            continue
        observed, *predicted = slopes.mean()
        se = slopes[0].sem() if len(slopes) > 1 else errors[0].max()
        table.append((measure, observed, se, np.nanmean(predicted), np.nanstd(predicted)))
    result = pd.DataFrame(table, columns=["measure", "observed", "se", "predicted", "predicted_sd"])
    result.insert(1, "unit", "ms a bit" if "rt_ms" in trials else "steps a bit")
    return result.assign(
        matched=(result["observed"] - result["predicted"]).abs() <= 2 * result["predicted_sd"]
    )
