import arviz as az
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import stats

from seqbayes.data.errors import InputError
from seqbayes.inference.compare import compare
from seqbayes.inference.store import save_fit

from ..synthetic import DRAWS, synthetic_fit

Y = np.random.default_rng(0).normal(size=60)
HELD = pd.DataFrame(
    {"participant": np.repeat(["007", "7", "x"], 2), "trial": [1, 2] * 3, "log_density": -1.0}
)


def normal_fit(mean, y=Y, by_item=None, **options):
    def log_likelihood(centre, dim):
        draws = np.random.default_rng(1).normal(centre, 0.1, (2, 200, 1))
        return xr.Dataset({"y": ((*DRAWS, dim), stats.norm.logpdf(y, draws))})

    groups = {"log_likelihood": log_likelihood(mean, "obs"), "observed_data": xr.Dataset({"y": ("obs", y)})}
    if by_item is not None:
        groups["item_log_likelihood"] = log_likelihood(by_item, "item")
    return synthetic_fit(groups=groups, **options)


def test_saved_fits_rank_as_in_arviz(tmp_path):
    fits = {"wrong": normal_fit(1), "right": normal_fit(0)}
    table = compare([save_fit(fit, tmp_path / name) for name, fit in fits.items()])
    theirs = az.compare(
        {name: az.loo(fit, pointwise=True, reff=1.0) for name, fit in fits.items()}, round_to="none"
    )
    assert list(table["model"]) == list(theirs.index) == ["right", "wrong"]
    np.testing.assert_allclose(table[["elpd", "se", "p_loo"]], theirs[["elpd", "se", "p"]])
    np.testing.assert_allclose(table["diff_se"], theirs["dse"], rtol=0.01)  # n - 1 against n
    assert table["elpd_diff"][1] == pytest.approx(theirs["elpd"].diff().iloc[1])
    assert set(table["unit"]) == {"trial"}


def test_items_are_left_out_by_default_where_fits_have_them():
    fits = {"a": normal_fit(0, by_item=1), "b": normal_fit(1, by_item=0)}
    assert list(compare(fits).loc[0, ["model", "unit"]]) == ["b", "item"]
    assert list(compare(fits, unit="trial").loc[0, ["model", "unit"]]) == ["a", "trial"]
    with pytest.raises(InputError, match="c has no log-likelihood for each item"):
        compare(fits | {"c": normal_fit(0)})


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        ({"y": Y[:50]}, "60 and 50 observations"),
        ({"y": Y + (np.arange(60) == 3)}, "different data"),
        ({"kind": "judgements"}, "of judgements"),
        ({"outcome": "times of 0.1 to 3 s"}, "times of 0.1 to 3 s"),
        ({"tables": {"heldout": HELD}}, "held out different rows"),
    ],
)
def test_fits_of_different_data_are_refused(other, cause):
    with pytest.raises(InputError, match=cause):
        compare([normal_fit(0), normal_fit(0, **other)])


def test_doubtful_fits_are_flagged():
    outlier = np.append(Y, 60)
    options = {"sound": {}, "short": {"draws": 50}, "quick": {"method": "laplace", "pareto_k": 0.2}}
    table = compare({name: normal_fit(0, outlier, **extra) for name, extra in options.items()})
    assert list(table["status"]) == ["converged", "not converged", "approximate"]
    assert list(table["high_k"]) == [1, 1, 1]


def test_held_out_differences_are_paired_and_their_error_is_over_participants():
    gain = np.array([0.1, 0.3, -0.2, 0.0, 0.5, 0.9])
    shuffled = HELD.assign(log_density=gain - 1).sample(frac=1, random_state=0)
    table = compare([normal_fit(0, tables={"heldout": HELD}), normal_fit(1, tables={"heldout": shuffled})])
    expected = [gain.mean() - 1, gain.mean(), stats.sem(gain.reshape(3, 2).mean(1))]
    assert list(table.loc[1, ["heldout", "heldout_diff", "heldout_se"]]) == pytest.approx(expected)


def test_folders_of_one_name_are_told_apart_and_one_fit_is_refused(tmp_path):
    folders = [save_fit(normal_fit(0), tmp_path / name / "fit") for name in "ab"]
    assert list(compare(folders)["model"]) == list(map(str, folders))
    with pytest.raises(InputError, match="named twice"):
        compare(folders[:1] * 2)
    with pytest.raises(InputError, match="two or more"):
        compare(folders[:1])
