"""Recovery, calibration and power, against a model whose answers are known exactly."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom, norm

from seqbayes import InputError
from seqbayes.inference.calibration import ALPHA, coverage_band, rank_band, rank_counts
from seqbayes.inference.jobs import Plan, saved_jobs
from seqbayes.inference.power import Goals, power_of, power_tasks, sizes_of
from seqbayes.inference.recovery import recovery_of, recovery_task
from seqbayes.reports.planning import recover, recover_theories

from ..toy import NormalMean


def run(tasks, replicates):
    with saved_jobs(Plan(replicates, workers=1), None, ()) as jobs:
        return jobs(tasks)


def recovered(experiment, replicates):
    return recovery_of(experiment, run([recovery_task(experiment)], replicates)[0]).table.set_index(
        "parameter"
    )


def test_an_exact_posterior_has_the_known_recovery():
    table = recovered(NormalMean(), 200)
    assert table["calibrated"].all()
    assert table["contraction"].tolist() == pytest.approx([0.9, 0], abs=0.03)
    assert table["rmse"].tolist() == pytest.approx([0.1**0.5, 1], rel=0.12)
    assert table["correlation"].tolist() == pytest.approx([0.9**0.5, 0], abs=0.15)
    assert abs(table["bias"]["mu"]) < 3 * (0.1 / 200) ** 0.5


@pytest.mark.parametrize("fault", [{"width": 0.5}, {"width": 3}, {"shift": 0.8}])
def test_a_wrong_posterior_fails(fault):
    assert recovered(NormalMean(**fault), 80)["calibrated"].to_dict() == {"mu": False, "idle": True}


@pytest.mark.parametrize(("replicates", "parameters"), [(50, 1), (200, 7)])
def test_the_bands_hold_for_all_parameters_at_once(replicates, parameters):
    rng, (low, high), share = (
        np.random.default_rng(1),
        rank_band(replicates, parameters),
        ALPHA / (2 * parameters),
    )
    counts = np.array([rank_counts(ranks) for ranks in rng.integers(100, size=(20_000, replicates))])
    assert 0.6 * share < ((counts < low) | (counts > high)).any(axis=1).mean() < 1.3 * share
    least, most = np.round(np.array(coverage_band(replicates, parameters)) * replicates)
    assert share / 5 < binom.cdf(least - 1, replicates, 0.9) + binom.sf(most, replicates, 0.9) <= share


def test_failed_and_unconverged_replicates_are_counted(tmp_path):
    table = recover(NormalMean(fails_above=0, stuck=True), Plan(20, workers=1, out=tmp_path)).table
    rows = pd.read_csv(tmp_path / "replicates.csv").query("parameter == 'mu'")
    failed = rows["mean"].isna().sum()
    assert 0 < failed < len(rows) == 20
    assert table[["replicates", "failed", "unconverged"]].iloc[0].tolist() == [20, failed, 20 - failed]
    assert (table["coverage_90"] <= (20 - failed) / 20).all()
    assert (
        f"{failed} failed with ArithmeticError: &lt;too large&gt;" in (tmp_path / "report.html").read_text()
    )


def test_a_run_in_which_all_fail_still_reports(tmp_path):
    table = recover(NormalMean(fails_above=-np.inf), Plan(3, workers=1, out=tmp_path)).table
    assert (table["failed"] == 3).all() and not table["calibrated"].any()
    assert "3 failed" in (tmp_path / "report.html").read_text()


def test_replicates_resume_and_other_results_are_kept(tmp_path, monkeypatch):
    def recovery(replicates, experiment=None, **options):
        return recover(experiment or NormalMean(), Plan(replicates, workers=1, **options))

    whole, fits, fit = recovery(5).table, [], NormalMean.fit
    recovery(3, out=tmp_path)
    monkeypatch.setattr(NormalMean, "fit", lambda *arguments: fits.append(1) or fit(*arguments))
    pd.testing.assert_frame_equal(recovery(5, out=tmp_path).table, whole)
    assert len(fits) == 2
    before = (tmp_path / "recovery.csv").read_text()
    for other in ({"seed": 1}, {"experiment": NormalMean(trials=4)}):
        with pytest.raises(InputError, match="--overwrite"):
            recovery(3, out=tmp_path, **other)
    assert (tmp_path / "recovery.csv").read_text() == before
    recovery(3, out=tmp_path, seed=1, overwrite=True)
    assert (tmp_path / "recovery.csv").read_text() != before
    assert len(list((tmp_path / "replicates").iterdir())) == 1


def test_model_recovery_picks_the_theory_that_made_the_data(tmp_path):
    theories = {"low": NormalMean(centre=-15), "<high>": NormalMean(centre=15)}
    table = recover_theories(theories, Plan(4, workers=1, out=tmp_path))
    assert table[["picked low", "picked <high>"]].to_numpy().tolist() == [[1, 0], [0, 1]]
    assert table["recovered"].tolist() == [1, 1]
    assert "&lt;high&gt;" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize("effect", [-0.7, 0])
def test_power_is_that_of_the_exact_interval(effect):
    designs, width = {(1, 9): NormalMean()}, 2 * 1.96 / 10**0.5
    goals = Goals({"mu": effect}, {"mu": 1.3 * width, "idle": width})
    table, _ = power_of(designs, goals, run(power_tasks(designs, goals, {}), 150))
    # The interval excludes zero when the sum, which is Normal(9 effect, 3), passes 1.96 sqrt(10).
    exact = norm.sf(1.96 * 10**0.5, 9 * abs(effect), 3) * (1 if effect else 2)
    error = (exact * (1 - exact) / 150) ** 0.5
    assert table["power"].tolist() == pytest.approx([exact, 1, 0], abs=3 * error)
    assert table["mc_error"][0] == pytest.approx(error, rel=0.4)
    assert table["mean_width"][0] == pytest.approx(width, rel=0.03)


@pytest.mark.parametrize(
    ("effect", "precision", "stated", "message"),
    [
        ({}, {}, {}, "State a goal"),
        ({"nu": 1}, {}, {}, "estimates mu, idle"),
        ({"mu": 1}, {}, {"nu": 1}, "--set nu"),
        ({"mu": 1}, {}, {"mu": 2}, "both"),
        ({"mu": 1}, {}, {"idle": -1}, "between"),
        ({"idle": 1}, {}, {}, "whatever the data"),
        ({}, {"mu": 0}, {}, "above zero"),
    ],
)
def test_a_goal_that_means_nothing_is_refused(effect, precision, stated, message):
    with pytest.raises(InputError, match=message):
        power_tasks({(1, 9): NormalMean()}, Goals(effect, precision), stated)


def test_sizes_are_read_as_typed():
    assert sizes_of("40, 10,20", "") == sizes_of([10, "20,40"], "") == [10, 20, 40]
    for bad in ("0", "-1", "1.5", ""):
        with pytest.raises(InputError, match="whole numbers"):
            sizes_of(bad, "--trials")
