import numpy as np
import pandas as pd
import pytest

from seqbayes.data.errors import InputError
from seqbayes.models.formula import build_design, formula_columns

TABLE = pd.DataFrame(
    {
        "x": [1.0, 2.0, 4.0, 8.0],
        "group": list("abab"),
        "participant": list("ppqq"),
        "odd name": [0, 1, 1, 0],
        "site": "here",
    },
    index=[9, 3, 3, 1],
)


def test_fixed_and_varying_terms():
    design = build_design("log2(x) * group + (1 + `odd name` || participant)", TABLE)
    assert design.fixed.to_dict("list") == {
        "Intercept": [1, 1, 1, 1],
        "log2(x)": [0, 1, 2, 3],
        "group[b]": [0, 1, 0, 1],
        "log2(x):group[b]": [0, 1, 0, 3],
    }
    assert design.varying["participant"].to_dict("list") == {"Intercept": [1] * 4, "odd name": [0, 1, 1, 0]}


def test_intercepts_can_stand_alone_or_be_removed():
    assert build_design("1", TABLE).fixed.shape == (4, 1)
    design = build_design("0 + (0 + x | participant)", TABLE)
    assert design.fixed.shape == (4, 0)
    assert list(design.varying["participant"]) == ["x"]


def test_columns_named():
    assert formula_columns("T(group, 'b') + scale(x) + (1 | participant)") == ("group", "participant", "x")


def test_new_rows_use_the_fitted_levels_and_means():
    design = build_design("center(x) + group", TABLE.iloc[[1]], fitted=TABLE)
    np.testing.assert_allclose(design.fixed, [[1, 2 - 3.75, 1]])


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("print(x)", "only functions"),
        ("np.log(x)", "only functions"),
        ("log(len(x))", "only functions"),
        ("(log)(x)", "only functions"),
        ("I(x ** 2)", "not allowed"),
        ("x group", "expected"),
        ("x +", "cannot read"),
        ("", "cannot read"),
        ("y", "names 'y'"),
        ("log(x - 1)", "not finite"),
        ("site", "does not vary"),
        ("(1 | participant:group)", "single column"),
    ],
)
def test_refusals(formula, message):
    with pytest.raises(InputError, match=message):
        build_design(formula, TABLE)
