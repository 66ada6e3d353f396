import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from seqbayes.data.errors import InputError
from seqbayes.data.priors import FAMILIES, Prior, parse_prior, parse_priors


@pytest.mark.parametrize("text", ["Normal(-1,2)", " normal ( -1.0 , 2e0 ) ", "Normal(sigma=2, mu=-1)"])
def test_spellings(text):
    assert parse_prior(text) == Prior("Normal", (-1, 2))


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.sampled_from(list(FAMILIES)), st.lists(st.floats(1e-30, 1e30), min_size=3, max_size=3, unique=True))
def test_text_parses_back_exactly(family, numbers):
    prior = Prior(family, tuple(sorted(numbers)[: len(FAMILIES[family])]))
    assert parse_prior(str(prior)) == prior


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Gaussian(0, 1)", "Write one of Normal"),
        ("3", "Write one of"),
        ("Normal(0)", r"Write Normal\(mu, sigma\)"),
        ("Normal(0, 1, 2)", r"Write Normal\(mu, sigma\)"),
        ("Normal(0, mu=1)", r"Write Normal\(mu, sigma\)"),
        ("Normal(0, abs(1))", "with numbers"),
        ("Normal(0, 0)", "sigma must be positive"),
        ("Normal(nan, 1)", "mu must be finite"),
        ("Beta(-1, 1)", "alpha must be positive"),
        ("Uniform(2, 1)", "less than upper"),
    ],
)
def test_bad_text_names_the_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        parse_prior(text)


def test_a_prior_needs_a_parameter():
    with pytest.raises(InputError, match=r"kapa.*It has kappa"):
        parse_priors({"kapa": "Normal(0, 1)"}, ["kappa"])
