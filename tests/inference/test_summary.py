import numpy as np
import pytest
import xarray as xr
from scipy import stats

from seqbayes.inference.summary import contraction, summary, verdict

from ..synthetic import DRAWS, synthetic_fit


def test_rows_and_their_values():
    cutpoints = np.random.default_rng(1).normal([-1, 1], 0.1, (2, 500, 2))
    table = summary(synthetic_fit(posterior={"cutpoints": (("cut", *DRAWS), cutpoints.transpose(2, 0, 1))}))
    assert table.columns[0] == "parameter"
    assert list(table["level"]) == ["population"] * 4 + ["fixed"] + ["participant"] * 3
    assert list(table["parameter"][-3:]) == [f"kappa_participant[{who}]" for who in ("007", "7", "NA")]
    rows = table.set_index("parameter")
    exact = [3, 0.1, *stats.norm(3, 0.1).interval(0.95)]
    assert list(rows.loc["kappa", ["mean", "sd", "lower_95", "upper_95"]]) == pytest.approx(exact, abs=0.02)
    assert rows.loc["cutpoints[1]", "mean"] == pytest.approx(1, abs=0.02)
    assert rows.loc["error_cost", "mean"] == 1.5
    assert list(rows["informed"].dropna().items()) == [("kappa", True), ("eta_rand", False)]


def test_contraction_does_not_depend_on_tails_or_scale():
    rng = np.random.default_rng(0)
    prior, again = np.abs(rng.standard_cauchy((2, 20_000)))
    assert contraction(again, prior) == pytest.approx(0, abs=0.03)
    lower_half = again[again < 1]  # half of the prior's quantiles, so a quarter of their variance
    assert contraction(lower_half, prior) == pytest.approx(0.75, abs=0.02)
    assert contraction(np.log(lower_half), np.log(prior)) == contraction(lower_half, prior)


def test_sound_chains_converge():
    assert verdict(synthetic_fit()).status == "converged"


@pytest.mark.parametrize("offsets", [[[0], [1]], np.nan])
def test_a_bad_parameter_is_named(offsets):
    stuck = np.random.default_rng(0).normal(size=(2, 500)) + offsets
    outcome = verdict(synthetic_fit(posterior={"step_ms": (DRAWS, stuck)}))
    assert outcome.status == "not converged"
    assert "for step_ms." in str(outcome)


def test_too_few_draws_or_one_divergence_is_not_converged():
    assert verdict(synthetic_fit(draws=100)).status == "not converged"
    diverging = xr.Dataset({"diverging": (DRAWS, np.arange(1000).reshape(2, 500) == 7)})
    outcome = verdict(synthetic_fit(groups={"sample_stats": diverging}))
    assert outcome.status == "not converged"
    assert "Divergent draws: 1." in str(outcome)


@pytest.mark.parametrize(("k", "words"), [(0.3, "is close"), (1.2, "is not known to be close")])
def test_an_approximate_fit_claims_no_convergence(k, words):
    fit = synthetic_fit(method="laplace", pareto_k=k)
    assert summary(fit)[["r_hat", "ess_bulk", "converged"]].isna().all(axis=None)
    assert verdict(fit).status == "approximate"
    assert words in str(verdict(fit))
