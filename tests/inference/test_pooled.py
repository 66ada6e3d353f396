"""The sampler and its changes of coordinates, against quadrature and automatic differentiation."""

import jax
import numpy as np
import pandas as pd
import pytest
from jax.flatten_util import ravel_pytree
from jax.scipy.stats import norm
from jax.tree_util import Partial
from scipy import stats

from seqbayes.inference.claim import Run
from seqbayes.inference.laplace import Position, Problem, Quadratic, sites_at
from seqbayes.inference.nuts import Schedule
from seqbayes.inference.pooled import fit_pooled, parameter_groups
from seqbayes.inference.ridge import find_ridge
from seqbayes.models.hierarchy import build_hierarchy
from seqbayes.models.parameters import real
from seqbayes.models.units import Likelihood

from ..keypress import model_for, personal, simulated

Y = np.random.default_rng(0).normal(np.array([[-0.2], [0.1], [0.9], [0.4], [1.3]]), 1, (5, 12))


def normal(y, values):
    return norm.logpdf(y, values["mu"], 1)


def fit(method, schedule):
    people = pd.DataFrame({"participant": list("abcde")})
    hierarchy, units, _ = build_hierarchy([real("mu", "Normal(0, 1)", spread=1)], people, {}, {}, {})
    draws = fit_pooled(hierarchy, units, Likelihood(Partial(normal), Y), method, schedule, 0, Run(None, ""))
    return draws, parameter_groups(hierarchy, units, draws, list("abcde"), 0)["posterior"]


def exact():
    mu, sd = np.meshgrid(np.linspace(-3, 3, 400), np.linspace(0.002, 4, 600))
    each = stats.norm.pdf(Y.mean(axis=1), mu[..., None], np.sqrt(sd[..., None] ** 2 + 1 / 12))
    weight = each.prod(axis=-1) * stats.norm.pdf(mu) * stats.halfnorm.pdf(sd)
    return {"mu": mu, "mu_sd": sd}, weight / weight.sum()


def test_nuts_matches_quadrature_on_a_funnel():
    draws, posterior = fit("nuts", Schedule(draws=2000))
    grids, weight = exact()
    assert not draws.statistics["diverging"].any()
    for name, grid in grids.items():
        mean = (weight * grid).sum()
        assert float(posterior[name].mean()) == pytest.approx(mean, abs=0.02)
        assert float(posterior[name].std()) == pytest.approx(
            np.sqrt((weight * (grid - mean) ** 2).sum()), rel=0.08
        )


def test_the_approximation_is_near_and_has_its_pareto_k():
    draws, posterior = fit("laplace", Schedule())
    grids, weight = exact()
    assert float(posterior["mu"].mean()) == pytest.approx((weight * grids["mu"]).sum(), abs=0.06)
    assert -1 < draws.pareto_k < 0.9


def cliff(trials, values):
    y, side = trials
    return norm.logpdf(y, jax.numpy.exp(3 * (side * values["mu"] - 1)))


@pytest.mark.parametrize("side", [-1, 1])
def test_the_approximation_keeps_off_a_cliff_on_either_side(side):
    parameters = [real("mu", "Normal(0, 1)"), real("idle", "Normal(0, 1)")]
    hierarchy, units, _ = build_hierarchy(parameters, pd.DataFrame({"participant": ["a"]}), {}, {}, {})
    y = stats.norm.ppf(np.linspace(0.01, 0.99, 50))
    likelihood = Likelihood(Partial(cliff), (y[None], np.array([side], float)))
    draws = fit_pooled(hierarchy, units, likelihood, "laplace", Schedule(), 0, Run(None, "")).population[0]
    mu = np.linspace(-5, 2, 2001)
    weight = stats.norm.pdf(mu) * stats.norm.pdf(y, np.exp(3 * (mu[:, None] - 1))).prod(axis=1)
    low, high = np.interp([0.05, 0.95], weight.cumsum() / weight.sum(), mu)
    assert np.quantile(side * draws[:, 0], 0.95) == pytest.approx(high, abs=0.2)
    assert np.quantile(side * draws[:, 0], 0.05) == pytest.approx(low, abs=0.5)
    assert draws[:, 1].std() == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize(
    "options", [{}, {"formula": ["step_ms ~ 1 + (1 | participant)"]}, {"model": "regression"}]
)
def test_the_map_to_the_models_sites_knows_its_jacobian(options):
    model, rng = model_for(simulated(participants=2, trials=60), **options), np.random.default_rng(0)
    hierarchy, mode = model.hierarchy, personal(model)[0, 0, 0]
    roots = rng.normal(size=(2, len(mode), len(mode)))
    quadratic = Quadratic(
        mode,
        personal(model)[0, 0],
        rng.normal(size=(2, len(mode))),
        roots @ roots.mT,
        0 * mode,
        0 * mode + 30,
    )
    problem = Problem(
        model.units,
        None,
        quadratic,
        find_ridge(hierarchy, model.units, model.step_moments(), quadratic.personal),
    )
    shapes = (1, len(mode) + len(hierarchy.spreads)), (2, len(hierarchy.varying))
    flat, unravel = ravel_pytree(Position(*(rng.normal(0, 0.7, shape).astype("f4") for shape in shapes)))
    jacobian = jax.jit(jax.jacfwd(lambda at: ravel_pytree(sites_at(hierarchy, problem, unravel(at))[0])[0]))(
        flat
    )
    claimed = jax.jit(sites_at, static_argnums=0)(hierarchy, problem, unravel(flat))[1]
    assert problem.ridge is not None
    assert claimed == pytest.approx(np.linalg.slogdet(np.asarray(jacobian, float))[1], abs=0.01)


def squared(y, values):
    return norm.logpdf(y, values["mu"] ** 2, 0.4)


def two_peaks(trials, values):
    """At mu = 0.3, where the priors' medians lead, and at -1.5, which is higher by the advantage."""
    (y, advantage), mu = trials, values["mu"]
    return norm.logpdf(y, 2 * (mu - 0.3) * (mu + 1.5)) + advantage / len(y) * jax.nn.sigmoid(-20 * (mu + 0.6))


@pytest.mark.parametrize("advantage", [30, 1.5])
def test_several_starts_find_the_higher_mode_and_weigh_a_rival(advantage):
    parameters = [real("mu", "Normal(0, 1)"), real("idle", "Normal(0, 1)")]
    hierarchy, units, _ = build_hierarchy(parameters, pd.DataFrame({"participant": ["a"]}), {}, {}, {})
    trials = stats.norm.ppf(np.linspace(0.01, 0.99, 50))[None], np.array([advantage], float)
    schedule = Schedule(draws=1000, adaptive=False, starts=16)
    likelihood = Likelihood(Partial(two_peaks), trials)
    mu = fit_pooled(hierarchy, units, likelihood, "nuts", schedule, 0, Run(None, "")).population[..., 0]
    mass = np.exp([0, advantage]) * stats.norm.pdf([0.3, -1.5])
    assert (mu < -1).mean(axis=1) == pytest.approx(np.full(4, mass[1] / mass.sum()), abs=0.09)


def test_jumps_keep_the_weights_of_two_modes():
    parameters = [real("mu", "Normal(0.4, 1)"), real("idle", "Normal(0, 1)")]
    hierarchy, units, _ = build_hierarchy(parameters, pd.DataFrame({"participant": ["a"]}), {}, {}, {})
    schedule = Schedule(draws=1500, adaptive=False, jumps=16)
    draws = fit_pooled(
        hierarchy, units, Likelihood(Partial(squared), np.ones((1, 1))), "nuts", schedule, 0, Run(None, "")
    ).population
    mu = np.linspace(-4, 4, 4001)
    weight = stats.norm.pdf(mu, 0.4, 1) * stats.norm.pdf(1, mu**2, 0.4)
    assert (draws[..., 0] > 0).mean() == pytest.approx(weight[mu > 0].sum() / weight.sum(), abs=0.025)
    assert draws[..., 1].std() == pytest.approx(1, abs=0.05)
