"""Whole fits, as users run them."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import seqbayes
from seqbayes.cli import main
from seqbayes.inference.response_model import model_of
from seqbayes.models.observer import Observer
from seqbayes.models.sampling import draw_sample

from ..keypress import GRAMMAR, simulated

STORED = Path(__file__).parents[1] / "stored"


def estimates(fit):
    return seqbayes.summary(fit).set_index("parameter")


def assert_recovered(fit, truth):
    rows = estimates(fit).loc[list(truth)]
    assert ((rows["mean"] - pd.Series(truth)).abs() < 3 * rows["sd"]).all(), rows[["mean", "sd"]]


def command(*arguments):
    return [sys.executable, "-c", "from seqbayes.cli import main; main()", *map(str, arguments)]


@pytest.mark.parametrize(
    ("kappa", "eta_noise"),
    [
        (1.5, 0.2),
        *(pytest.param(*pair, marks=pytest.mark.slow) for pair in [(1, 0.05), (3, 0.1), (1, 0.3)]),
    ],
)
def test_three_thousand_trials_give_back_kappa_and_memory_noise(tmp_path, kappa, eta_noise):
    truth = {"kappa": kappa, "eta_noise": eta_noise}
    fit = seqbayes.fit_responses(
        seqbayes.simulate_responses(trials=3000, set=truth), "cho-lewis", out=tmp_path
    )
    assert seqbayes.verdict(fit).status == "converged"
    assert_recovered(fit, truth)
    rows = estimates(fit)
    assert rows["sd"]["kappa"] < 0.15 * kappa and rows["sd"]["eta_noise"] < 0.06
    assert rows["informed"]["kappa"]
    groups = {"posterior", "sample_stats", "log_likelihood", "prior", "posterior_predictive", "observed_data"}
    with xr.open_datatree(tmp_path / "posterior.nc") as opened:
        assert groups <= set(opened.children)
    assert "full simulator" in (tmp_path / "report.html").read_text()


def test_a_killed_fit_resumes_to_the_draws_of_an_unbroken_one(tmp_path):
    data = simulated(set={"slip": 0.05}, deadline=900).assign(age=99, late=lambda t: (t["trial"] > 250) * 1)
    data.rename(columns={"rt_ms": "RT", "target": "position"}).to_csv(tmp_path / "log.csv")
    GRAMMAR.to_csv(tmp_path / "g.csv", index=False)
    options = [
        "--grammar",
        tmp_path / "g.csv",
        "--column",
        "rt=RT",
        "--column",
        "target=position",
        "--rt-unit",
        "ms",
    ]
    options += [
        "--holdout",
        "late",
        "--chains",
        "2",
        "--warmup",
        "100",
        "--draws",
        "200",
        "--out",
        tmp_path / "fit",
    ]
    fit = command("fit", "responses", tmp_path / "log.csv", *options)
    with subprocess.Popen(fit) as process:
        while process.poll() is None and not list(tmp_path.glob("fit/.unfinished/*/chains*.npz")):
            time.sleep(0.02)
        process.kill()
    assert not (tmp_path / "fit" / "posterior.nc").exists()
    assert "Resuming" in subprocess.run(fit, check=True, capture_output=True, text=True).stderr

    os.remove(tmp_path / "log.csv")
    main(
        [
            "fit",
            "responses",
            "--settings",
            str(tmp_path / "fit/settings.toml"),
            "--out",
            str(tmp_path / "again"),
        ]
    )
    for name in ("summary.csv", "heldout.csv"):
        assert (tmp_path / "fit" / name).read_text() == (tmp_path / "again" / name).read_text()
    assert pd.read_csv(tmp_path / "fit/heldout.csv")["trial"].tolist() == list(range(251, 301))
    assert "age" not in pd.read_csv(tmp_path / "fit/trials.csv")


def test_a_stored_fit_of_format_version_1_predicts_and_reports(tmp_path):
    shutil.copy(STORED / "responses-v1" / "posterior.nc", tmp_path)
    observed = seqbayes.load_fit(tmp_path)["observed_data"]["rt_ms"]
    predicted = seqbayes.predict_responses(tmp_path, draws=20)["rt_ms"]
    assert float(predicted.median()) == pytest.approx(float(observed.median()), rel=0.05)
    assert "Surprisal changes time by" in seqbayes.report(tmp_path).read_text()
    assert model_of(seqbayes.load_fit(tmp_path)).fixed["kappa_fluctuation"] == 0


def two_groups(people, trials):
    spreads = {"kappa_sd": 0.25, "motor_ms_sd": 0.2}
    parts = [
        simulated(
            participants=people, trials=trials, seed=seed, set={"kappa": kappa, "step_ms": 25, **spreads}
        ).assign(group=group, participant=lambda table, group=group: group + table["participant"])
        for seed, (group, kappa) in enumerate([("a", 1.2), ("b", 2.4)])
    ]
    return pd.concat(parts), {"kappa": 1.2, "kappa_group[b]_difference": 1.2, "motor_ms": 150, **spreads}


def test_an_approximate_study_finds_a_group_difference_and_says_what_it_is(tmp_path):
    data, truth = two_groups(6, 500)
    formula = "kappa ~ group + (1 | participant)"
    fit = seqbayes.fit_responses(data, GRAMMAR, formula=formula, method="laplace", out=tmp_path)
    assert_recovered(fit, truth)
    assert estimates(fit)["lower_95"]["kappa_group[b]"] > 0
    assert "approximate (Laplace)" in (tmp_path / "report.html").read_text()
    assert fit["posterior"]["participant"].values.tolist() == data["participant"].unique().tolist()


@pytest.mark.slow
def test_a_study_gives_back_its_means_spreads_and_group_difference():
    data, truth = two_groups(10, 600)
    fit = seqbayes.fit_responses(data, GRAMMAR, formula="kappa ~ group + (1 | participant)")
    assert seqbayes.verdict(fit).status == "converged"
    assert_recovered(fit, truth | {"step_ms": 25, "shift_ms": 150, "error_cost": 1, "slip": 0.02})


@pytest.mark.slow
def test_a_learning_observer_gives_back_its_prior_strength():
    truth = {"prior_strength": 60, "forgetting": 0.002, "kappa": 1.2, "step_ms": 30}
    fit = seqbayes.fit_responses(simulated(trials=1000, set=truth), "learned")
    assert seqbayes.verdict(fit).status == "converged"
    assert_recovered(fit, truth)


@pytest.mark.slow
def test_a_grammar_that_did_not_make_the_targets_gets_no_weight():
    other = GRAMMAR.assign(p=np.random.default_rng(3).dirichlet(np.ones(4), 4).ravel())
    data = simulated(trials=3000, set={"grammar_weight": 0.0, "kappa": 1.5})
    row = estimates(seqbayes.fit_responses(data, other, force_grammar=True)).loc["grammar_weight"]
    assert abs(row["mean"]) < 0.15 and row["sd"] < 0.15


def test_samples_give_back_the_channel(tmp_path):
    paper, rng = seqbayes.read_grammar("cho-lewis"), np.random.default_rng(0)
    truth = {"kappa": 2.0, "false_positive": 0.1, "false_negative": 0.2}
    targets = np.column_stack([paper.sample(1, 150, rng)[0], np.full(150, 7)]).repeat(6)
    seen = draw_sample(rng.random((2, len(targets))), targets, paper.angles, Observer(**truth))
    angle = np.where(seen.ring, np.arctan2(seen.sin, seen.cos), np.nan)
    samples = pd.DataFrame({"trial": np.arange(len(targets)) // 6, "angle": angle})
    fit = seqbayes.fit_observations(samples, out=tmp_path)
    assert seqbayes.verdict(fit).status == "converged"
    assert_recovered(fit, truth)
    assert estimates(fit)["sd"]["kappa"] < 0.2
    with pytest.raises(seqbayes.InputError, match="start with a target trial"):
        seqbayes.fit_observations(samples[6:])


def test_one_simulated_participant_has_exactly_the_given_values_and_a_seed_repeats():
    first, second = (simulated(set={"kappa": 3.0}, seed=4) for _ in range(2))
    pd.testing.assert_frame_equal(first, second)
    assert (first.attrs["parameters"]["kappa"], first.attrs["parameters"]["eta_noise"]) == ([3.0], [0.001])
    assert len(set(simulated(participants=3).attrs["parameters"]["kappa"])) == 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "ddm"}, "--model is"),
        ({"method": "vi"}, "--method is"),
        ({"set": {"kapa": 1}}, "kapa"),
        ({"set": {"kappa": -1}}, "between"),
        ({"prior": {"kappa": "Gauss(0, 1)"}}, "Cannot read the prior"),
        ({"covariate": "block"}, "does not vary"),
        ({"policy": "missing.safetensors"}, "not a policy"),
        ({"model": "regression", "policy": "threshold"}, "no --policy"),
        ({"chains": 0}, "chains"),
    ],
)
def test_a_bad_option_is_refused_before_anything_is_written(tmp_path, options, message):
    with pytest.raises(seqbayes.InputError, match=message):
        seqbayes.fit_responses(simulated(), GRAMMAR, out=tmp_path / "fit", **options)
    assert not (tmp_path / "fit").exists()
