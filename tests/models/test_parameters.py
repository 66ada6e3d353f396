import jax
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from seqbayes import InputError
from seqbayes.data.priors import parse_prior
from seqbayes.models.hierarchy import build_hierarchy, split_formulas
from seqbayes.models.parameters import Link, prior_quantiles, real
from seqbayes.models.response_parameters import PARAMETERS

ALL = tuple(PARAMETERS.values())
TRIALS = pd.DataFrame({"participant": list("aabbcc"), "group": list("xxyyyy"), "speed": [0, 1] * 3})


def test_links_invert_and_know_their_jacobian():
    link = Link.of(ALL)
    for free in prior_quantiles(ALL)[[40, 1000, 1960]]:
        np.testing.assert_allclose(link.free(np.asarray(link.natural(free), float)), free, atol=1e-3)
        slope = np.diag(jax.jacfwd(link.natural)(free))
        np.testing.assert_allclose(link.log_jacobian(free), np.log(slope), atol=1e-3)


def test_priors_are_the_stated_ones_cut_to_the_range():
    cases = {
        PARAMETERS["kappa"]: stats.lognorm(0.7, scale=np.exp(0.5)),
        PARAMETERS["eta_noise"]: stats.beta(1, 5),
        PARAMETERS["kappa"].with_prior(parse_prior("Uniform(1, 2)")): stats.uniform(1, 1),
        PARAMETERS["grammar_weight"].with_prior(parse_prior("Beta(2, 1)")): stats.beta(2, 1),
        real("wide", "Normal(0, 300)"): stats.norm(0, 300),
        real("narrow", "Normal(0, 0.0001)"): stats.norm(0, 0.0001),
    }
    natural = np.asarray(Link.of(list(cases)).natural(prior_quantiles(tuple(cases))))
    for values, (parameter, prior) in zip(natural.T, cases.items(), strict=True):
        low, high = prior.cdf([parameter.low, parameter.high])
        np.testing.assert_allclose(
            (prior.cdf(values) - low) / (high - low), np.linspace(0, 1, 2000), atol=3e-3
        )


def build(fixed=None, priors=None, formulas=()):
    return build_hierarchy(
        [real("x", "Normal(0, 1)", spread=1), ALL[0]],
        TRIALS,
        fixed or {},
        priors or {},
        split_formulas(formulas),
    )


def test_a_formula_gives_each_unit_its_value():
    hierarchy, units, unit = build(
        {"kappa": 2, "x_sd": 10}, formulas=["x ~ group + speed + (1 | participant)"]
    )
    assert [p.name for p in hierarchy.coefficients] == ["x", "x_group[y]", "x_speed"]
    personal = hierarchy.personal(np.array([1.0, 2, 4]), np.zeros(0), np.array([[0.0], [1], [2]]))
    values = hierarchy.values(personal, units)
    assert values["x"][unit].tolist() == [1, 5, 13, 17, 23, 27]
    assert (values["kappa"] == 2).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fixed": {"kapa": 1}}, "no role"),
        ({"fixed": {"kappa": 99}}, "between 0.4 and 10"),
        ({"fixed": {"kappa": 1, "x": 0}}, "nothing to fit"),
        ({"priors": {"kappa": "Uniform(20, 30)"}}, "outside the range"),
        ({"formulas": ["x + group"]}, "give each parameter one"),
        ({"formulas": ["y ~ group"]}, "free parameters are"),
        ({"formulas": ["x ~ (1 | group)"]}, "participant only"),
        ({"formulas": ["x ~ group + participant"]}, "repeats"),
    ],
)
def test_bad_options_name_their_cause(options, message):
    with pytest.raises(InputError, match=message):
        build(**options)
