"""Fits made of random numbers, for testing what all fits share with no sampler."""

import numpy as np
import pandas as pd
import xarray as xr

from seqbayes.inference.display import printable
from seqbayes.inference.fit import make_fit

DRAWS = ("chain", "draw")
OUTCOMES = ("on_ring", "resultant")

TRIALS = pd.DataFrame(
    {
        "participant": ["007", "7", "NA", "=1+1"],
        "block": pd.array([1, None, 2, 2], "Int64"),
        "correct": pd.array([True, None, False, True], "boolean"),
        "response": pd.array(["TRUE", None, "", "é"], "str"),
        "rt_s": [0.1 + 0.2, np.nan, 1e-9, 3.0],
    }
)


def synthetic_fit(
    *, participants=("007", "7", "NA"), draws=500, seed=0, groups=None, posterior=None, **options
):
    """The data inform `kappa` and leave `eta_rand` at its prior. Keywords go to `make_fit`."""
    rng, shape = np.random.default_rng(seed), (2, draws)
    people = rng.normal(3, 0.5, len(participants)) + rng.normal(0, 0.2, (*shape, len(participants)))
    values = {
        "kappa": (DRAWS, rng.normal(3, 0.1, shape)),
        "eta_rand": (DRAWS, rng.beta(1, 9, shape)),
        "kappa_participant": ((*DRAWS, "participant"), people),
    }
    prior = {"kappa": (DRAWS, rng.lognormal(1, 1, shape)), "eta_rand": (DRAWS, rng.beta(1, 9, shape))}
    defaults = {
        "posterior": xr.Dataset(values | (posterior or {}), {"participant": list(participants)}),
        "prior": xr.Dataset(prior),
        "sample_stats": xr.Dataset({"diverging": (DRAWS, np.zeros(shape, bool))}),
        "log_likelihood": xr.Dataset({"y": ((*DRAWS, "obs"), rng.normal(-1, 0.1, (2, 50, 4)))}),
        "observed_data": xr.Dataset({name: ("obs", [0.2, np.nan, 0.5, 0.9]) for name in OUTCOMES}),
        "posterior_predictive": xr.Dataset(
            {name: ((*DRAWS, "obs"), rng.random((1, 3, 4))) for name in OUTCOMES}
        ),
    }
    settings = {"data": ["trials.csv"], "seed": seed, "set": {"error_cost": 1.5}, "holdout": None}
    options = {"kind": "observations", "settings": settings, "tables": {"trials": TRIALS}} | options
    return printable(make_fit(defaults | (groups or {}), **options))
