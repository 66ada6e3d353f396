"""The endorsement model against PyMC's own distributions, SciPy's, and numerical integration."""

import numpy as np
import pandas as pd
import pymc as pm
import pytest
from scipy import integrate, stats
from scipy.special import expit

from seqbayes.data.errors import InputError
from seqbayes.data.priors import Prior, draw_priors
from seqbayes.inference.endorsement_sampler import log_density
from seqbayes.inference.whitening import whiten
from seqbayes.models.endorsement import (
    DEFAULT_FORMULA,
    cutpoints,
    default_priors,
    lay_out,
    log_likelihood,
    probabilities,
)
from seqbayes.models.endorsement_pymc import model_data, prior_families, to_parameters
from seqbayes.models.item_likelihood import item_log_likelihood


def crossed(participants=4, items=6):
    rng = np.random.default_rng(0)
    scores = pd.DataFrame(rng.random((items, 2)), columns=["s_forward", "s_backward"]).assign(
        item=range(items)
    )
    return pd.DataFrame({"participant": range(participants)}).merge(scores, how="cross")


def ordered_logit(eta, cuts):
    return np.diff(stats.logistic.cdf(np.r_[-np.inf, cuts, np.inf] - eta[:, None]))


def jacobian(function, z, step=1e-6):
    return np.array([(function(z + step * e) - function(z - step * e)) / (2 * step) for e in np.eye(len(z))])


def posterior(categories, answers, fixed, chosen):
    """The layout, answers, priors and coordinates of a small study."""
    rng = np.random.default_rng(1)
    model = lay_out(DEFAULT_FORMULA, crossed(), categories)
    counts = rng.multinomial(answers, np.ones(categories) / categories, size=24)
    priors = {name: prior for name, prior in (default_priors(model) | chosen).items() if name not in fixed}
    return model, counts, priors, whiten(model, counts, priors, draw_priors(priors, 500, rng), fixed)


@pytest.mark.parametrize(
    ("categories", "answers", "fixed", "chosen"),
    [
        (2, 1, {}, {}),
        (2, 7, {"w_backward": 0.4, "item_sd": 0.3}, {}),
        (5, 1, {"gap_3": 0.8}, {"w_forward": Prior("HalfNormal", (2.0,))}),
        pytest.param(2, 1, {}, {"w_forward": Prior("Uniform", (-3.0, 0.0))}, marks=pytest.mark.slow),
    ],
)
def test_sampled_density_is_the_textbook_model_times_the_jacobian(categories, answers, fixed, chosen):
    model, counts, priors, coordinates = posterior(categories, answers, fixed, chosen)
    density = log_density(model_data(model, counts, priors, coordinates), prior_families(priors))
    table, free = crossed(), [name in priors for name in model.parameters]
    f, b = (table[name] - table[name].mean() for name in ("s_forward", "s_backward"))

    def natural(z):
        population, effects, _ = to_parameters(z, coordinates)
        return np.r_[population[free], effects]

    def textbook(z):
        population, effects, _ = to_parameters(z, coordinates)
        value = dict(zip(model.parameters, population, strict=True))
        assert {name: value[name] for name in fixed} == pytest.approx(fixed)
        own, item = effects[:12].reshape(3, 4), effects[12:]
        a, w_f, w_b = (population[:3, None] + own)[:, table["participant"]]
        eta = (a + w_f * f + w_b * b + item[table["item"]]).to_numpy()
        cuts = np.r_[0, population[7:].cumsum()]
        logp = stats.multinomial.logpmf(counts, answers, ordered_logit(eta, cuts - cuts.mean())).sum()
        logp += stats.norm.logpdf(own, 0, population[3:6, None]).sum()
        logp += stats.norm.logpdf(item, 0, value["item_sd"]).sum()
        for name, prior in priors.items():
            logp += pm.logp(getattr(pm, prior.family).dist(**prior.keywords), value[name]).eval(
                mode="FAST_COMPILE"
            )
        return logp + np.linalg.slogdet(jacobian(natural, z))[1]

    points = np.random.default_rng(2).normal(size=(3, len(priors) + 18))
    assert np.ptp([density(z)[0] - textbook(z) for z in points]) < 1e-5
    numerical = jacobian(lambda z: density(z)[0], points[0])
    np.testing.assert_allclose(density(points[0])[1], numerical, atol=1e-5)


def test_probabilities_and_likelihood_match_scipy():
    rng = np.random.default_rng(3)
    eta, gaps = rng.normal(size=(1, 30)) * 2, np.array([[0.5, 2.0]])
    np.testing.assert_allclose(cutpoints(gaps), [[-1, -0.5, 1.5]])
    expected = ordered_logit(eta[0], [-1, -0.5, 1.5])
    np.testing.assert_allclose(probabilities(eta, gaps)[0], expected)
    counts = rng.multinomial(3, [0.25] * 4, size=30)
    np.testing.assert_allclose(
        log_likelihood(eta, gaps, counts)[0], stats.multinomial.logpmf(counts, 3, expected)
    )


def test_likelihood_is_finite_far_into_the_tails():
    values = log_likelihood(np.array([[900.0, -900.0]]), np.array([[1.0]]), np.array([[0, 1, 0], [0, 0, 1]]))
    np.testing.assert_allclose(values, [[-899.5 + np.log(1 - np.exp(-1)), -900.5]])


@pytest.mark.parametrize(("answers", "spread"), [(2, 0.1), (3, 1.5), (400, 0.6)])
def test_item_effects_are_integrated_out(answers, spread):
    rng = np.random.default_rng(4)
    item = rng.permutation(np.repeat([0, 1, 2], answers))
    rest, effect = rng.normal(size=len(item)), rng.normal(size=3) * spread
    yes = rng.random(len(item)) < expit(rest + effect[item])
    result = item_log_likelihood(
        (rest + effect[item])[None],
        np.empty((1, 0)),
        np.c_[~yes, yes] * 1,
        item,
        effect[None],
        np.array([[spread]]),
    )
    grid = np.linspace(-8, 8, 2001) * spread
    for index in range(3):
        likelihood = stats.bernoulli.pmf(yes[item == index], expit(rest[item == index] + grid[:, None])).prod(
            1
        )
        exact = np.log(integrate.simpson(likelihood * stats.norm.pdf(grid, 0, spread), x=grid))
        assert result[0, index] == pytest.approx(exact, abs=2e-3)


def test_new_rows_keep_the_fitted_centre_and_levels():
    table = crossed()
    new = table.iloc[[0, 7]].assign(participant=[9, 1])
    whole, part = lay_out(DEFAULT_FORMULA, table, 2), lay_out(DEFAULT_FORMULA, new, 2, table)
    np.testing.assert_allclose(part.fixed, whole.fixed[[0, 7]])
    assert list(part.varying[0].levels) == [0, 1, 2, 3, 9]
    assert list(part.level[0]) == [4, 1]


def test_only_the_intercept_varies_by_item():
    with pytest.raises(InputError, match="only the intercept"):
        lay_out("(s_forward | item)", crossed(), 2)
