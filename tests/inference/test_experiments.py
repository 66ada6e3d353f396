"""Planned experiments on the real models."""

import io
import pickle
from dataclasses import replace
from pathlib import Path

import jax
import numpy as np
import pandas as pd
import pytest

import seqbayes
from seqbayes.cli import main
from seqbayes.inference.jobs import Plan, saved_jobs
from seqbayes.inference.judgement_experiment import judgement_experiment
from seqbayes.inference.recovery import recovery_of, recovery_task
from seqbayes.inference.response_checks import log_densities
from seqbayes.inference.response_experiment import ResponseExperiment, response_plan, response_theories
from seqbayes.models.endorsement import DEFAULT_FORMULA

from ..keypress import GRAMMAR, model_for, personal

STORED = Path(__file__).parents[1] / "stored"


def planned(*grammar, **options):
    return ResponseExperiment.of(response_plan(*grammar, **options).model())


def study_of(experiment, seed, stated=None):
    rng = np.random.default_rng(seed)
    return experiment.simulate(experiment.draw(1, rng, stated)[1], rng)


@pytest.mark.parametrize(
    ("grammar", "options"), [("cho-lewis", {}), (GRAMMAR, {"rt_unit": "ms", "deadline": 450})]
)
def test_a_replicate_has_the_likelihood_that_its_file_would(grammar, options):
    experiment = planned(grammar, trials=300, **options)
    model = replace(experiment.model, design=study_of(experiment, 0, {"error_cost": 0.3, "lapse": 0.1}))
    trials = model.trials
    answers = np.array(model.design.study.grammars[0].symbols)[trials["response_index"]]
    saved = trials.filter(regex="^(participant|block|trial|target)$|_ms$|_steps$")
    again = model_for(saved.assign(response=pd.Series(answers).mask(trials["timed_out"])), grammar)
    assert (trials["correct"] == False).sum() > 10  # noqa: E712
    assert trials["timed_out"].sum() > 10 or not options
    at = {"time_after_error": 0.3, "kappa": 1.3}
    np.testing.assert_allclose(
        *(log_densities(each, each.fitted, personal(each, **at)) for each in (model, again)), atol=1e-4
    )


@pytest.mark.parametrize("options", [{}, {"rt_unit": "ms", "deadline": 2000, "participants": 2}])
def test_every_replicate_has_arrays_of_one_shape(options):
    experiment, shapes = planned(trials=200, **options), set()
    for seed in range(12):
        model = replace(experiment.model, design=study_of(experiment, seed))
        leaves, structure = jax.tree.flatten(model.likelihood(model.fitted)[0])
        shapes.add((structure, *map(np.shape, leaves)))
    assert len(shapes) == 1


def test_only_a_workers_first_replicate_compiles(caplog):
    task = pickle.dumps(recovery_task(planned(trials=300, set={"eta_rand": 0.1})))
    first = pickle.loads(task)(np.random.default_rng(0))
    with jax.log_compiles():
        second = pickle.loads(task)(np.random.default_rng(1))
    assert not [
        line for line in caplog.messages if "Compiling" in line and ("iterate" in line or "play" in line)
    ]
    assert "eta_rand" not in first["parameter"]
    for result in (first, second):  # 300 trials leave the rates' posteriors too skewed for a test in SDs
        kappa = result["parameter"].index("kappa")
        assert abs(result["mean"][kappa] - result["truth"][kappa]) < 4 * result["sd"][kappa]
        assert result["sd"][kappa] < 0.2 * result["truth"][kappa]


def test_stated_values_are_simulated_and_groups_are_dealt():
    experiment = planned(participants=4, trials=400, formula="kappa ~ group + (1 | participant)")
    stated = {"kappa": 1.0, "kappa_group[b]": 1.2, "kappa_sd": 0, "false_positive": 0}
    truth, _ = experiment.draw(1, np.random.default_rng(0), stated)
    assert [truth[name][0] for name in stated] == pytest.approx(list(stated.values()), abs=1e-4)
    onsets = study_of(experiment, 0, stated).study.trials.groupby("group")["onset_steps"].mean()
    assert onsets["a"] > 2 * onsets["b"]


def test_a_stored_fit_gives_its_design_to_every_theory():
    plan, fit = response_plan(fit=STORED / "responses-v1"), seqbayes.load_fit(STORED / "responses-v1")
    theories = response_theories(plan, None, "nuts")
    assert list(theories) == ["observer", "learned", "regression"]
    for theory in theories.values():
        simulated = study_of(theory, 0).study.trials
        assert simulated["target"].equals(seqbayes.table_of(fit, "trials")["target"])
        assert not simulated["rt_ms"].equals(theory.model.trials["rt_ms"])
    with pytest.raises(seqbayes.InputError, match="leave out trials"):
        response_plan(fit=fit, trials=100)
    with pytest.raises(seqbayes.InputError, match="not of judgements"):
        judgement_experiment(fit=fit)


def test_power_grows_with_the_design(tmp_path, capsys):
    sizes = ["--participants", "2,12", "--trials", "25", "--replicates", "3", "--workers", "1"]
    goals = ["--effect", "w_average=-4", "--precision", "w_average=2.5", "--formula", "s_average"]
    main(["power", "judgements", *sizes, *goals, "--out", str(tmp_path)])
    table = pd.read_csv(io.StringIO(capsys.readouterr().out))
    pd.testing.assert_frame_equal(table, pd.read_csv(tmp_path / "power.csv"))
    assert table["power"].tolist()[1:] == [0, 1, 1]
    assert "Assumed values" in (tmp_path / "report.html").read_text()


def table_of(maker, fitter, replicates):
    with saved_jobs(Plan(replicates), None, ()) as run:
        return recovery_of(maker, run([recovery_task(maker, fitter)])[0]).table.set_index("parameter")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("make", "informed"),
    [
        (lambda: planned(trials=1000), ["kappa", "eta_noise"]),
        (judgement_experiment, ["w_forward", "w_backward"]),
    ],
)
def test_the_inference_is_calibrated(make, informed):
    table = table_of(make(), None, 200)
    assert table["calibrated"].all(), table
    assert (table["contraction"][informed] > 0.5).all()


@pytest.mark.slow
def test_a_likelihood_with_the_wrong_policy_is_not_calibrated():
    right = planned(trials=1000)
    other = ResponseExperiment(replace(right.model, policy=seqbayes.threshold_policy()))
    assert not table_of(other, right, 20)["calibrated"]["kappa"]


@pytest.mark.slow
def test_a_likelihood_without_item_effects_is_not_calibrated():
    wrong = judgement_experiment(formula=DEFAULT_FORMULA.removesuffix(" + (1 | item)"))
    assert not table_of(judgement_experiment(), wrong, 60)["calibrated"].all()
