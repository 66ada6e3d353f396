import tracemalloc

import arviz as az
import numpy as np
import pytest
import xarray as xr
from scipy import stats

from seqbayes.inference.psis import pointwise_loo


def labelled(values):
    return xr.DataArray(values, dims=("chain", "draw", "obs"))


@pytest.mark.filterwarnings("ignore:Estimated shape")
@pytest.mark.parametrize("draws", [30, 500])
def test_agrees_with_arviz_from_light_tails_to_heavy(draws):
    values = labelled(
        -(np.random.default_rng(0).normal(size=(2, draws, 40)) ** 2) * np.geomspace(0.01, 3, 40)
    )
    theirs = az.loo(
        xr.DataTree.from_dict({"log_likelihood": values.to_dataset(name="y")}), pointwise=True, reff=1.0
    )
    ours = pointwise_loo(values)
    np.testing.assert_allclose(ours["elpd"], theirs.elpd_i, atol=1e-8)
    np.testing.assert_allclose(ours["pareto_k"], theirs.pareto_k, atol=1e-8)
    assert ours["p_loo"].sum() == pytest.approx(theirs.p)


def test_agrees_with_exact_leave_one_out_of_a_normal_mean():
    rng, n = np.random.default_rng(1), 300
    y, mean = rng.normal(size=n), rng.normal(0, n**-0.5, (4, 1000, 1))
    exact = stats.norm.logpdf(y, (y.sum() - y) / (n - 1), np.sqrt(1 + 1 / (n - 1)))
    ours = pointwise_loo(labelled(stats.norm.logpdf(y, y.mean() + mean)).transpose("obs", ...))
    np.testing.assert_allclose(ours["elpd"], exact, atol=0.01)
    assert ours["p_loo"].sum() == pytest.approx(y.var(), abs=0.1)


def test_a_likelihood_with_no_parameter_is_its_own_estimate():
    ours = pointwise_loo(labelled(np.full((2, 100, 3), np.log(0.5))))
    np.testing.assert_allclose(ours, [[np.log(0.5), 0, 0]] * 3, atol=1e-12)


def test_memory_does_not_grow_with_the_study():
    values = np.broadcast_to(np.random.default_rng(0).normal(size=(2, 500, 1)), (2, 500, 10_000))
    tracemalloc.start()
    result = pointwise_loo(labelled(values))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(result) == 10_000
    assert peak < values.nbytes / 2
