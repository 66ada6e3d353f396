"""Parameter recovery and model recovery: simulate, refit, and see what comes back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from .calibration import coverage_band, rank_band, rank_counts
from .compare import compare, separated
from .experiment import Experiment, estimates, replicate, status_of, tally
from .jobs import Result, Task

PRIOR_DRAWS = 4000


@dataclass(frozen=True, eq=False)
class Recovery:
    table: pd.DataFrame  # a row a parameter
    replicates: pd.DataFrame  # a row for each replicate and parameter
    tradeoffs: pd.DataFrame  # a row a pair of parameters, strongest first


def recovery_task(experiment: Experiment, fitter: Experiment | None = None) -> Task:
    """With a `fitter`, the likelihood is another's than the one that made the data."""
    return partial(replicate, experiment, fitter or experiment, None)


def recovery_of(experiment: Experiment, results: Sequence[Result]) -> Recovery:
    prior, _ = experiment.draw(PRIOR_DRAWS, np.random.default_rng(0))
    fitted = [result for result in results if "failure" not in result]
    names = fitted[0]["parameter"].tolist() if fitted else list(prior)
    rows = estimates(results, names)
    low, high = coverage_band(len(results), len(names))
    band = rank_band(len(fitted), len(names))

    def recovered(name: str, group: pd.DataFrame) -> dict[str, Any]:
        error, counts = group["mean"] - group["truth"], rank_counts(group["rank"].dropna().to_numpy())
        # A failed replicate has no interval, so it counts as a miss.
        coverage = group["truth"].between(group["lower_90"], group["upper_90"]).mean()
        uniform = bool(fitted) and bool(((band[0] <= counts) & (counts <= band[1])).all())
        return {
            "parameter": name,
            "bias": error.mean(),
            "rmse": (error**2).mean() ** 0.5,
            "correlation": group["mean"].corr(group["truth"]) if len(fitted) > 2 else np.nan,
            "contraction": 1 - (group["sd"] ** 2).mean() / prior[name].var(),
            "coverage_90": coverage,
            "coverage_low": low,
            "coverage_high": high,
            "ranks_uniform": uniform,
            "calibrated": uniform and low <= coverage <= high,
            **tally(group["status"]),
        }

    table = pd.DataFrame(
        [recovered(str(name), group) for name, group in rows.groupby("parameter", sort=False)]
    )
    return Recovery(table, rows, _tradeoffs(names, fitted))


def _tradeoffs(names: list[str], fitted: Sequence[Result]) -> pd.DataFrame:
    """The mean rank correlation within a posterior, for each pair of population parameters."""
    if not fitted:
        return pd.DataFrame(columns=["parameter", "other", "correlation"])
    mean = np.mean([result["correlation"] for result in fitted], axis=0)
    derived = [name.endswith(("_participant", "_difference", "_minus_backward")) for name in names]
    pairs = [
        (names[one], names[other], mean[one, other])
        for one, other in zip(*np.triu_indices(len(names), 1), strict=True)
        if not (derived[one] or derived[other])
    ]
    table = pd.DataFrame(pairs, columns=["parameter", "other", "correlation"])
    return table.sort_values("correlation", key=lambda r: -r.abs(), ignore_index=True)


def _contest(theories: Mapping[str, Experiment], maker: str, rng: np.random.Generator) -> dict[str, Any]:
    data = theories[maker].simulate(theories[maker].draw(1, rng)[1], rng)
    fits = {name: theory.fit(data, int(rng.integers(2**31)), True) for name, theory in theories.items()}
    ranking, statuses = compare(fits), set(map(status_of, fits.values()))
    return {
        "picked": ranking["model"].iloc[0],
        "clearly": separated(ranking).all(),
        "status": "not converged" if "not converged" in statuses else min(statuses),
    }


def contest_tasks(theories: Mapping[str, Experiment]) -> list[Task]:
    """For each theory: simulate from its prior, fit them all, and let `compare` pick."""
    return [partial(_contest, dict(theories), maker) for maker in theories]


def contests_of(theories: Sequence[str], results: Sequence[Sequence[Result]]) -> pd.DataFrame:
    """A row for each replicate."""
    return pd.DataFrame(
        {
            "theory": theory,
            "replicate": number,
            "picked": str(result.get("picked", "")),
            "clearly": bool(result.get("clearly", False)),
            "status": str(result.get("status", "failed")),
            "seconds": float(result["seconds"]),
            "failure": str(result.get("failure", "")),
        }
        for theory, own in zip(theories, results, strict=True)
        for number, result in enumerate(own, 1)
    )


def confusion(contests: pd.DataFrame) -> pd.DataFrame:
    """A row for the theory that made the data: how often it was picked, and how often each was."""
    rows = []
    for theory, group in contests.groupby("theory", sort=False):
        right = group["picked"] == theory
        rows.append(
            {
                "theory": theory,
                "recovered": right.mean(),
                "mc_error": np.sqrt(right.var(ddof=0) / len(right)),
                "clearly_right": (right & group["clearly"]).mean(),
                "clearly_wrong": (~right & group["clearly"]).mean(),
                **{
                    f"picked {name}": (group["picked"] == name).mean() for name in contests["theory"].unique()
                },
                **tally(group["status"]),
            }
        )
    return pd.DataFrame(rows)
