"""How far each estimate leans on the priors, by power-scaling (Kallioinen et al., 2024) through ArviZ."""

import warnings
from collections.abc import Mapping

import numpy as np
import pandas as pd
import xarray as xr

from ..data.errors import InputError
from ..data.priors import Prior
from .store import FitOrFolder, as_fit

SENSITIVE = 0.05


def log_prior_group(priors: Mapping[str, Prior], posterior: xr.Dataset) -> xr.Dataset:
    """Each population prior's log density at its draws. What pools participants is not scaled with them."""
    densities = {}
    for name, prior in priors.items():
        inside = np.clip(posterior[name].values, *(np.array(prior.support) + np.array([1e-12, -1e-7])))
        densities[name] = posterior[name].copy(data=prior.distribution.logpdf(inside))
    return xr.Dataset(densities)


def prior_sensitivity(fit: FitOrFolder) -> pd.DataFrame:
    """For each population parameter, how much its posterior moves as the priors or the likelihood strengthen.

    A `prior` of 0.05 or more is sensitive. `diagnosis` then says whether the likelihood pulls against the
    priors or says too little.
    """
    from arviz_stats import psense

    fit = as_fit(fit)
    if "log_prior" not in fit.children:
        raise InputError("This fit holds no log_prior. Fit it again from its settings.toml to get one.")
    log_prior = fit["log_prior"].to_dataset()
    posterior = (
        fit["posterior"].to_dataset()[list(log_prior)].to_dataarray("parameter").to_dataset(name="value")
    )
    (pointwise,) = fit["log_likelihood"].data_vars.values()
    totals = {
        "prior": log_prior.to_dataarray().sum("variable"),
        "likelihood": pointwise.sum("obs", dtype=float, skipna=False),
    }
    table = pd.DataFrame({"parameter": list(log_prior)})
    for group, total in totals.items():  # the log-likelihood is kept for only some draws
        groups = {
            "posterior": posterior.sel(draw=total["draw"]),
            f"log_{group}": total.to_dataset(name="all"),
        }
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "DataTree.ds is deprecated")  # in ArviZ's own code
            table[group] = psense(xr.DataTree.from_dict(groups), group=group)["value"].values
    leans, pulled = table["prior"] >= SENSITIVE, table["likelihood"] >= SENSITIVE
    labels = ["prior and data both matter, and may conflict", "strong prior, weak likelihood"]
    return table.assign(diagnosis=np.select([leans & pulled, leans], labels, ""))
