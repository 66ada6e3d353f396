"""Power-scaling, on normal means whose priors are weak, strong or at odds with the data."""

import numpy as np
import pytest
import xarray as xr
from scipy.stats import norm

from seqbayes import prior_sensitivity
from seqbayes.data.priors import FAMILIES, Prior
from seqbayes.inference.fit import make_fit
from seqbayes.inference.sensitivity import log_prior_group


@pytest.mark.parametrize(
    ("prior_sd", "y", "noise", "diagnosis"),
    [(50, 1, 1, ""), (1, 0, 30, "strong prior, weak likelihood"), (1, 6, 1, "may conflict")],
)
def test_the_diagnosis_follows_the_known_posterior(prior_sd, y, noise, diagnosis):
    variance = 1 / (prior_sd**-2 + noise**-2)
    mu = np.random.default_rng(0).normal(variance * y / noise**2, variance**0.5, (2, 2000))
    posterior = xr.Dataset({"mu": (("chain", "draw"), mu)}, {"chain": range(2), "draw": range(2000)})
    pointwise = posterior.copy(data={"mu": norm.logpdf(y, mu, noise)}).expand_dims(obs=1, axis=-1)
    groups = {
        "posterior": posterior,
        "log_prior": log_prior_group({"mu": Prior("Normal", (0, prior_sd))}, posterior),
        "log_likelihood": pointwise.isel(draw=slice(None, None, 2)),
    }
    (found,) = prior_sensitivity(make_fit(groups, kind="observations", settings={}))["diagnosis"]
    assert found.endswith(diagnosis) and bool(found) == bool(diagnosis)


@pytest.mark.parametrize("family", FAMILIES)
def test_scipys_priors_are_numpyros(family):
    import numpyro.distributions as dist

    arguments = (0.7, 2.5, 1.5)[: len(FAMILIES[family])]
    expected = getattr(dist, family)(*arguments).log_prob(0.8)
    assert Prior(family, arguments).distribution.logpdf(0.8) == pytest.approx(float(expected), abs=1e-5)
