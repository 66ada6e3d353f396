"""The densities that fits use, against integration and against the full simulator."""

from dataclasses import replace

import jax
import numpy as np
import pandas as pd
import pytest

import seqbayes
from seqbayes.data.chains import uniform_grammar
from seqbayes.inference import fast_likelihood
from seqbayes.inference.response_checks import fast_form_error, log_densities, replicate
from seqbayes.models.units import total
from seqbayes.reports.responses import FAST_FORM_LIMIT

from ..keypress import GRAMMAR, model_for, personal, simulated

VALUES = {
    "kappa": 1.5,
    "error_cost": 0.6,
    "eta_noise": 0.1,
    "grammar_weight": 0.7,
    "slip": 0.05,
    "lapse": 0.05,
}
VALUES |= {
    "motor_sd": 0.25,
    "error_rate": 0.2,
    "error_surprisal": 0.3,
    "time_repeat": -0.2,
    "time_surprisal": 0.1,
}
VALUES |= {"repeat_bias": 0.4, "time_position_1": 0.15, "time_practice": -0.05}
ROW = 40


@pytest.fixture(scope="module")
def data():
    return simulated(trials=60, set={"slip": 0.2})


def on_copies(model, **columns):
    """The model on many copies of one trial, with these outcomes."""
    rows = np.full(len(next(iter(columns.values()))), ROW)
    trials = model.trials.iloc[rows].reset_index(drop=True).assign(**columns)
    if "response_index" in columns and "correct" not in columns:
        trials["correct"] = trials["response_index"] == trials["target_index"]
    trials["run"] = 0  # all but the first copy follow a copy, as the original need not
    design = model.design
    covariates = design.covariates.iloc[rows].reset_index(drop=True)
    design = replace(
        design, study=replace(design.study, trials=trials), unit=design.unit[rows], covariates=covariates
    )
    return replace(model, design=design)


def density(model, **columns):
    copies = on_copies(model, **{name: np.r_[values[:1], values] for name, values in columns.items()})
    return (
        np.exp(log_densities(copies, np.arange(len(copies.trials)) > 0, personal(model, **VALUES))[0, 0])
        / 1000
    )


def table(model, edges):
    """[response, interval] probabilities by the midpoint rule."""
    middles = np.sqrt(edges[1:] * edges[:-1])
    found = density(model, rt_ms=np.tile(middles, 4), response_index=np.repeat(np.arange(4), len(middles)))
    return found.reshape(4, -1) * np.diff(edges)


@pytest.mark.parametrize("kind", ["observer", "regression"])
@pytest.mark.parametrize(("low", "high"), [(80, 1e6), (350, 700)])
def test_the_density_integrates_to_one_over_the_kept_window(data, kind, low, high):
    model = model_for(data, model=kind, where=[f"rt_ms>={low}"] + [f"rt_ms<={high}"] * (high < 1e6))
    model.trials.loc[ROW, "left_out"] = ""
    assert table(model, np.geomspace(low, high, 1500)).sum() == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize("options", [{}, {"set": {"kappa_fluctuation": 0.5}}, {"model": "regression"}])
def test_the_density_is_that_of_the_simulator(data, options):
    model, edges = model_for(data, **options), np.geomspace(80, 1e5, 1201)
    expected = table(model, edges)
    target = model.trials["target_index"][ROW]
    copies = on_copies(model, rt_ms=np.full(60_000, 500.0))
    drawn = replicate(copies, copies.scored, personal(model, **VALUES), 0).isel(chain=0, draw=0)
    for correct, mass in ((1, expected[target]), (0, expected.sum(axis=0) - expected[target])):
        counts = np.histogram(drawn["rt_ms"].values[drawn["correct"].values == correct], edges)[0]
        assert np.abs(np.cumsum(counts / np.isfinite(drawn["rt_ms"].values).sum() - mass)).max() < 0.012


def test_fluctuating_attention_is_an_even_mixture_of_two_kappas(data):
    def chances(fluctuation, kappa):
        model = model_for(data, set={"kappa_fluctuation": fluctuation, "kappa": kappa}, min_rt=0)
        return np.exp(log_densities(model, model.fitted, personal(model, **VALUES)))

    steady = [chances(0, 2 * np.exp(side)) for side in (-0.3, 0.3)]
    np.testing.assert_allclose(chances(0.3, 2), np.mean(steady, axis=0), rtol=1e-3)
    assert "kappa_fluctuation" in model_for(data).fixed
    assert not model_for(data, prior={"kappa_fluctuation": "Beta(2, 8)"}).fixed


def test_time_outs_and_vague_answers_get_the_mass_that_they_stand_for(data):
    model = model_for(data)
    mass, target = table(model, np.geomspace(600, 1e6, 1500)), model.trials["target_index"][ROW]
    late = density(model, rt_ms=[np.nan], timed_out=[True], deadline_ms=[600.0], response_index=[-1])
    assert late[0] * 1000 == pytest.approx(mass.sum(), rel=0.01)
    each = density(model, rt_ms=np.full(4, 450.0), response_index=np.arange(4))
    vague = density(model, rt_ms=[450.0] * 2, response_index=[-1] * 2, correct=[False, None])
    assert vague == pytest.approx([each.sum() - each[target], each.sum()], rel=1e-4)


@pytest.mark.parametrize(
    "options", [{}, {"model": "regression"}, {"grammar": "learned"}, {"set": {"eta_noise": 0}}]
)
def test_values_and_gradients_are_finite_at_any_time(data, options):
    model = model_for(data, min_rt=0, **options)
    model.trials.loc[10:19, "rt_ms"] = [0.01, 1, 20, 100, 149.999, 150, 150.001, 1e4, 1e5, 1e7]
    likelihood, _ = model.likelihood(model.fitted)
    both = jax.jit(jax.value_and_grad(lambda at: likelihood(model.hierarchy.values(at, model.units)).sum()))
    at = personal(model, **VALUES)[0, 0]
    for shaken in (at, *(at + np.random.default_rng(0).normal(0, 1, (10, *at.shape)).astype("f4"))):
        value, gradient = both(shaken)
        assert np.isfinite(value) and np.isfinite(gradient).all()


def test_a_trials_density_does_not_depend_on_who_else_is_there():
    study = simulated(participants=3, trials=90).drop(index=range(30, 90))
    together, alone = model_for(study), model_for(study, where="participant=p2")
    expected = log_densities(alone, alone.scored, personal(alone, **VALUES))
    chosen = together.scored & (together.design.column("participant") == "p2")
    np.testing.assert_allclose(
        log_densities(together, chosen, personal(together, **VALUES)), expected, atol=1e-4
    )


def test_names_and_order_change_nothing_that_the_sampler_sees():
    study = simulated(participants=3, trials=90)
    renamed = study.replace({"participant": {"p1": "z", "p2": "m", "p3": "a"}}).sample(frac=1, random_state=0)
    first, second = (
        (model.units, model.likelihood(model.fitted)[0]) for model in map(model_for, (study, renamed))
    )
    values = model_for(study).hierarchy.values(personal(model_for(study), **VALUES)[0, 0], first[0])
    np.testing.assert_array_equal(first[1](values), second[1](values))


def test_steps_with_arrivals_and_returns_prefer_the_true_observer():
    truth = {"kappa": 2, "error_cost": 0.3, "eta_noise": 0.2}
    model = model_for(seqbayes.simulate_responses(trials=6000, set=truth), "cho-lewis")

    def score(**changes):
        return log_densities(model, model.fitted, personal(model, **truth | changes)).sum(dtype=float)

    for name, value in truth.items():
        assert score() > max(score(**{name: value * ratio}) for ratio in (0.7, 1.4))
    assert fast_form_error(model, personal(model, **truth), 0) < FAST_FORM_LIMIT


@pytest.mark.parametrize("locations", [2, 3, 4, 5, 6, 7, 8])
def test_shipped_fast_forms_are_found(locations):
    name = fast_likelihood.file_name(uniform_grammar(list("abcdefgh")[:locations]), seqbayes.load_policy())
    assert (fast_likelihood.SHIPPED / name).exists()


def test_the_check_against_the_reference_catches_a_wrong_fast_form(data):
    model = model_for(data)
    at = personal(model, **VALUES)
    assert fast_form_error(model, at, 0) < 0.02
    wrong = replace(model, policy=seqbayes.threshold_policy(0.99), stored_networks=model.networks)
    assert fast_form_error(wrong, at, 0) > 0.1


def test_another_screen_is_built_once_and_cached(data, monkeypatch, tmp_path):
    monkeypatch.setenv("SEQBAYES_CACHE", str(tmp_path))
    monkeypatch.setattr(fast_likelihood, "TRIALS", 1)
    uneven = replace(seqbayes.read_grammar(GRAMMAR), angles=np.array([0, 1.0, 2.5, 4.5]))
    model = model_for(data, uneven, policy="threshold")
    assert fast_form_error(model, personal(model, **VALUES), 0) < 0.08
    monkeypatch.setattr(fast_likelihood, "build", None)
    assert model_for(data, uneven, policy="threshold").networks.keys() == model.networks.keys()


def test_parameters_without_a_role_are_left_out(data):
    def names(*arguments, **options):
        return {parameter.name for parameter in model_for(*arguments, **options).hierarchy.free}

    assert not names(data) & {"false_positive", "eta_rand", "eta_trans"}
    assert "slip" not in names(data.drop(columns="response")) | names(data, where="correct=1")
    cued = pd.DataFrame(
        {"participant": "a", "p_target": [0.2, 0.8] * 20, "rt_ms": np.arange(40) * 37 % 300 + 200}
    )
    assert not names(cued, None) & {"eta_noise", "time_repeat", "repeat_bias"}


@pytest.mark.parametrize("kind", ["observer", "regression"])
def test_an_upper_bound_past_the_deadline_changes_nothing(kind):
    data = simulated(trials=100, deadline=500, set={"lapse": 0.2})
    plain, bounded = (model_for(data, model=kind, where=where) for where in (None, "rt_ms<=600"))
    assert bounded.trials["timed_out"][bounded.fitted].sum() > 10
    np.testing.assert_array_equal(
        *(log_densities(each, each.fitted, personal(each, **VALUES)) for each in (plain, bounded))
    )


def test_a_studys_total_has_the_gradient_of_its_sum():
    model = model_for(simulated(participants=11, trials=30), model="regression")
    likelihood, _ = model.likelihood(model.fitted)
    values = model.hierarchy.values(personal(model, **VALUES)[0, 0], model.units)
    found = jax.jit(jax.value_and_grad(lambda at: 2 * total(likelihood, at)))(values)
    plain = jax.jit(
        jax.value_and_grad(lambda at: 2 * jax.vmap(likelihood.density)(likelihood.trials, at).sum())
    )
    for ours, expected in zip(*map(jax.tree.leaves, (found, plain(values))), strict=True):
        np.testing.assert_allclose(ours, expected, rtol=1e-3, atol=1e-3)
