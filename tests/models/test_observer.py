import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import seqbayes
from seqbayes.data.grammar import Grammar
from seqbayes.models import sample_model
from seqbayes.models.observer import Evidence, Observer, chain_of, evidence
from seqbayes.models.sampling import von_mises_quantile

TRANSITION = np.array([[0, 0.7, 0.3], [0.4, 0, 0.6], [1, 0, 0]])
ANGLES, CLASSES, START = np.array([0.3, 2.0, 4.0]), np.array([0, 0, 1]), np.array([0.5, 0.5, 0])


def tiny(centre):
    names = tuple("xyz")
    return Grammar(names, names, np.arange(3), TRANSITION, START, ANGLES, CLASSES, np.zeros(3, bool), centre)


def density(angle, symbol, p):
    """The paper's Table 3."""
    if symbol == 3:
        return 1 - p["false_positive"] if np.isnan(angle) else p["false_positive"] / (2 * np.pi)
    if np.isnan(angle):
        return p["false_negative"]
    return (1 - p["false_negative"]) * stats.vonmises.pdf(angle, p["kappa"], ANGLES[symbol])


def enumerated(trials, p):
    """P(symbol now, samples), by summing over every path of states and of remembered states."""
    states = [(phase, x) for phase in ("shown", "coming") for x in range(3)]

    def confusion(s, r):
        similar = (CLASSES[s[1]] == CLASSES[r[1]]) / (CLASSES[s[1]] == CLASSES).sum()
        kind = 1 - p["eta_trans"] if s[0] == r[0] else p["eta_trans"]
        noisy = p["eta_rand"] / 6 + (1 - p["eta_rand"]) * kind * similar
        return (1 - p["eta_noise"]) * (s == r) + p["eta_noise"] * noisy

    def move(r, s):
        return (r[0] != s[0]) * (TRANSITION[r[1], s[1]] if r[0] == "shown" else r[1] == s[1])

    def symbol(s):
        return s[1] if s[0] == "shown" else 3

    step = {(a, b): sum(confusion(a, r) * move(r, b) for r in states) for a in states for b in states}
    seen = [{s: np.prod([density(y, symbol(s), p) for y in trial]) for s in states} for trial in trials]
    total = np.zeros(4)
    for path in itertools.product(states, repeat=len(trials) + 1):
        weight = START[path[0][1]] * (path[0][0] == "coming")
        for before, now, likelihood in zip(path, path[1:], seen, strict=False):
            weight *= step[before, now] * likelihood[now]
        total[symbol(path[-1])] += weight
    return total


def random_case(seed):
    rng = np.random.default_rng(seed)
    p = dict(zip(Observer._fields[1:6], rng.uniform(0.02, 0.5, 5), strict=True), kappa=rng.uniform(0.3, 5))
    trials = [np.where(rng.random(n) < 0.4, np.nan, rng.uniform(0, 6.28, n)) for n in rng.integers(1, 4, 3)]
    return p, trials


def as_table(trials):
    return pd.DataFrame([(n, y) for n, trial in enumerate(trials) for y in trial], columns=["trial", "angle"])


@pytest.mark.parametrize("seed", range(4))
def test_beliefs_equal_enumeration(seed):
    p, trials = random_case(seed)
    found = seqbayes.beliefs(as_table(trials), tiny(True), set=p).filter(like="p_").to_numpy()
    prefixes = [[*trials[:n], trial[:t]] for n, trial in enumerate(trials) for t in range(1, len(trial) + 1)]
    expected = np.array([enumerated(prefix, p) for prefix in prefixes])
    np.testing.assert_allclose(found, expected / expected.sum(axis=1, keepdims=True), atol=1e-12)


@pytest.mark.parametrize("seed", range(3))
def test_summed_out_likelihood_equals_enumeration(seed):
    p, trials = random_case(seed)
    sums = Evidence(*np.transpose([[part.sum() for part in evidence(y, ~np.isnan(y))] for y in trials]))
    values = {name: jnp.array(p[name]) for name in Observer._fields[:3]}
    found = sample_model.log_density(chain_of(tiny(True)), ANGLES, sums, values).sum()
    assert found == pytest.approx(np.log(enumerated(trials, p | {"eta_noise": 0}).sum()), abs=1e-4)


@pytest.mark.parametrize("centre", [False, True])
@pytest.mark.parametrize("eta_noise", [0.0, 0.2])
def test_values_and_gradients_are_finite_with_zeros_and_long_trials(centre, eta_noise):
    angles = np.random.default_rng(0).vonmises(4.0, 8, 400)
    seen, opens = evidence(angles, np.arange(400) % 17 > 0), np.arange(400) % 100 == 0

    def total(observer):
        beliefs, surprise = sample_model.running_beliefs(
            chain_of(tiny(centre)), ANGLES, observer, seen, opens
        )
        return (beliefs**2).sum() + surprise.sum()

    value, gradient = jax.value_and_grad(total)(Observer(kappa=8.0, eta_noise=eta_noise))
    assert np.isfinite([value, *gradient]).all()
    assert gradient.kappa != 0


def test_an_impossible_sample_is_refused():
    with pytest.raises(seqbayes.InputError, match=r"Sample 2.*impossible"):
        rates = {"false_negative": 0, "false_positive": 0}
        seqbayes.beliefs(as_table([[0.3, np.nan]]), tiny(True), set=rates)


@pytest.mark.parametrize("kappa", [0.05, 0.4, 1, 3.3, 10, 200])
def test_the_quantile_function_inverts_scipys_cdf(kappa):
    levels = np.linspace(0.0005, 0.9995, 200)
    np.testing.assert_allclose(
        stats.vonmises.cdf(von_mises_quantile(levels, kappa), kappa), levels, atol=3e-4
    )
