"""One row a parameter, and a verdict on whether the draws can be trusted.

In `posterior`, a population parameter has its bare name (a spread is NAME_sd), participants' values are
NAME_participant along `participant`, and item effects lie along `item`.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd
import xarray as xr

from .diagnostics import ess_and_r_hat
from .fit import settings_of

MAX_R_HAT, MIN_ESS, MAX_PARETO_K = 1.01, 400, 0.7
# One of thousands of participants' values passes 1.01 by chance alone.
MAX_R_HAT_INDIVIDUAL, MIN_ESS_INDIVIDUAL = 1.05, 100
MIN_CONTRACTION = 0.5
INTERVAL = (0.025, 0.975)

_COLUMNS = {
    "parameter": "str",
    **dict.fromkeys(["mean", "sd", "lower_95", "median", "upper_95", "ess_bulk", "r_hat"], "float64"),
    **dict.fromkeys(["prior_sd", "contraction"], "float64"),
    **dict.fromkeys(["informed", "converged"], "boolean"),
    "level": "str",
}


@dataclass(frozen=True)
class Verdict:
    """`status` is "converged", "not converged" or "approximate"; the rest says why in plain words."""

    status: str
    headline: str
    details: tuple[str, ...]

    def __str__(self) -> str:
        return " ".join((self.headline, *self.details))


def summary(fit: xr.DataTree) -> pd.DataFrame:
    """Each parameter's posterior, its diagnostics, and whether the data informed it.

    `level` is population, fixed, participant or item, in that order; an element of a vector is named
    like `kappa_participant[p013]`. `lower_95` and `upper_95` bound the equal-tailed interval.
    `contraction` and `informed` (see `contraction`) are given for population parameters. An approximate
    fit has no `ess_bulk`, `r_hat` or `converged`.
    """
    fixed = [
        {"parameter": name, "mean": value, "sd": 0.0, "median": value, "level": "fixed"}
        for name, value in settings_of(fit).get("set", {}).items()
    ]
    levels = [_describe(fit, level) for level in ("population", "participant", "item")]
    table = pd.concat([levels[0], pd.DataFrame(fixed), *levels[1:]], ignore_index=True)
    return table.reindex(columns=list(_COLUMNS)).astype(_COLUMNS)


def verdict(fit: xr.DataTree, table: pd.DataFrame | None = None) -> Verdict:
    """Whether the sampler converged, and what to do if not. `table` is `summary(fit)`, if at hand."""
    if fit.attrs["method"] == "laplace":
        k = float(fit.attrs.get("pareto_k", np.nan))
        quality = "close to the posterior" if k <= MAX_PARETO_K else "not known to be close to the posterior"
        return Verdict(
            "approximate",
            "This is an approximate (Laplace) fit.",
            (
                f"Its Pareto k is {k:.2f}, against a limit of {MAX_PARETO_K}, so it is {quality}.",
                "Use it to explore, and fit by NUTS before you report numbers.",
            ),
        )
    table = summary(fit) if table is None else table
    population = table[table["level"] == "population"]
    failed = table[~table["converged"].fillna(True)]
    divergences = int(fit["sample_stats"]["diverging"].sum())
    sizes = fit["posterior"].sizes
    details = [
        f"Over {sizes['chain']} × {sizes['draw']:,} draws, the population parameters' largest R-hat is "  # noqa: RUF001
        f"{population['r_hat'].max():.3f} (limit {MAX_R_HAT}) and their smallest bulk ESS is "
        f"{population['ess_bulk'].min():,.0f} ({MIN_ESS} needed). Divergent draws: {divergences or 'none'}."
    ]
    if len(failed):
        more = f" and {len(failed) - 6:,} more" if len(failed) > 6 else ""
        details.append(
            f"The chains disagree, or have too few effective draws, for {', '.join(failed['parameter'][:6])}"
            f"{more}. Take more draws."
        )
    if divergences:
        details.append("Divergences mean that part of the posterior may have been missed.")
    if len(failed) or divergences:
        details.append("If a parameter is poorly informed, fix it with --set or narrow it with --prior.")
        return Verdict(
            "not converged", "The sampler did not converge: do not report these numbers.", tuple(details)
        )
    return Verdict("converged", "The sampler converged.", tuple(details))


def cautions(rows: pd.DataFrame) -> pd.Series:
    """For each row of a summary, the words to show beside its number; empty if there is no doubt."""
    doubts = pd.DataFrame({"not converged": ~rows["converged"], "mostly its prior": ~rows["informed"]})
    flags = doubts.fillna(False).to_numpy(bool)
    return pd.Series(["; ".join(doubts.columns[row]) for row in flags], rows.index, dtype="str")


def contraction(posterior: np.ndarray, prior: np.ndarray) -> float:
    """The share of the prior's variance that the data removed, on the scale of the prior's quantiles.

    There the prior is uniform, with variance 1/12, however heavy its tails and whatever the parameter's
    unit. 0 means that nothing was learned and 1 that the value is pinned down.
    """
    return float(1 - 12 * np.var(np.searchsorted(np.sort(prior, axis=None), posterior) / prior.size))


def parameter_draws(fit: xr.DataTree, group: str, level: str) -> dict[str, np.ndarray]:
    """The (chain, draw) array of each scalar at one level of `posterior` or `prior`, fixed ones aside."""
    if group not in fit.children:
        return {}
    fixed, draws = settings_of(fit).get("set", {}), {}
    for name, variable in fit[group].data_vars.items():
        dims = [dim for dim in variable.dims if dim not in ("chain", "draw")]
        if name in fixed or level != next(
            (dim for dim in ("participant", "item") if dim in dims), "population"
        ):
            continue
        values = variable.transpose(..., "chain", "draw").values
        labels = product(*(variable[dim].values.astype(str) for dim in dims))
        for label, scalar in zip(labels, values.reshape(-1, *values.shape[-2:]), strict=True):
            draws[f"{name}[{', '.join(label)}]" if dims else str(name)] = scalar
    return draws


def _describe(fit: xr.DataTree, level: str) -> pd.DataFrame:
    named = parameter_draws(fit, "posterior", level)
    if not named:
        return pd.DataFrame()
    draws = np.stack(list(named.values()), dtype=float)
    flat = np.sort(draws.reshape(len(draws), -1))  # quantiles of sorted draws are quick
    table = pd.DataFrame(
        {"parameter": list(named), "mean": flat.mean(1), "sd": flat.std(1, ddof=1), "level": level}
    )
    table["lower_95"], table["upper_95"], table["median"] = np.quantile(flat, [*INTERVAL, 0.5], axis=1)
    population = level == "population"
    if fit.attrs["method"] != "laplace":
        ess, r_hat = table["ess_bulk"], table["r_hat"] = ess_and_r_hat(draws)
        least, most = (MIN_ESS, MAX_R_HAT) if population else (MIN_ESS_INDIVIDUAL, MAX_R_HAT_INDIVIDUAL)
        table["converged"] = (ess >= least) & (r_hat <= most)
    if population:
        prior = parameter_draws(fit, "prior", level)
        known = [name for name in named if name in prior]
        table["prior_sd"] = table["parameter"].map({name: prior[name].std(ddof=1) for name in known})
        shrunk = table["parameter"].map({name: contraction(named[name], prior[name]) for name in known})
        table["contraction"], table["informed"] = shrunk, shrunk.astype("Float64") >= MIN_CONTRACTION
    return table
