import pytest
from cyclopts import App

from seqbayes.cli.options import Columns, Priors, Seed, Set, Where, given

app = App(result_action="return_value")


@app.default
def command(
    *data: str,
    seed: Seed | None = None,
    set: Set = None,
    prior: Priors = None,
    column: Columns = None,
    where: Where = None,
):
    return given(data=data, seed=seed, set=set, prior=prior, column=column, where=where)


def test_only_what_was_typed_is_passed_on():
    assert app([]) == {}
    typed = (
        "--where x>=2 a.csv --set a=-1 --set b=2e-1 --prior 'c=Normal(mu=0, sigma=1)' --where y=1,2 --seed 0"
    )
    assert app(f"{typed} --column 'rt=Key RT'") == {
        "data": ("a.csv",),
        "seed": 0,
        "set": {"a": -1, "b": 0.2},
        "prior": {"c": "Normal(mu=0, sigma=1)"},
        "column": {"rt": "Key RT"},
        "where": ["x>=2", "y=1,2"],
    }


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("--set a", "NAME=VALUE"),
        ("--set a=nan", "finite number"),
        ("--set a=1 --set a=2", "twice"),
        ("--seed -1", "seed"),
    ],
)
def test_a_bad_option_names_the_cause(typed, cause, capsys):
    with pytest.raises(SystemExit):
        app(typed)
    assert cause in capsys.readouterr().err
