from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal

import pytest

from seqbayes.data.errors import InputError
from seqbayes.data.settings import arguments_for

type Source = str | Path | Sequence[str | Path]


def fit(
    data: Source,
    *,
    grammar: str | Path = "cho-lewis",
    rt_unit: Literal["ms", "s"] | None = None,
    seed: int = 0,
    set: Mapping[str, float] | None = None,
    prior: Mapping[str, str] | None = None,
):
    """A signature like those of the fits."""


def written(folder, text):
    (folder / "study.toml").write_text(text, encoding="utf-8-sig")
    return folder / "study.toml"


def test_paths_start_at_the_file_and_names_stay_names(tmp_path):
    file = written(tmp_path, 'data = ["logs", "b.csv"]\ngrammar = "empirical"\nrt-unit = "s"')
    data = [str(tmp_path / "logs"), str(tmp_path / "b.csv")]
    assert arguments_for(fit, file) == {"data": data, "grammar": "empirical", "rt_unit": "s"}
    file = written(tmp_path, 'grammar = "g.csv"')
    assert arguments_for(fit, file, "here.csv") == {"data": "here.csv", "grammar": str(tmp_path / "g.csv")}


def test_what_is_given_overrides_the_file(tmp_path):
    file = written(tmp_path, 'seed = 4\nset = {a = 1, b = 2, c = 3}\nprior = {d = "Beta(1, 1)"}')
    assert arguments_for(fit, file, "x", seed=0, set={"b": 5, "d": 6}, prior={"c": "Beta(2, 2)"}) == {
        "data": "x",
        "seed": 0,
        "set": {"a": 1, "b": 5, "d": 6},
        "prior": {"c": "Beta(2, 2)"},
    }


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("sead = 1", "Did you mean seed"),
        ('seed = "1"', "seed cannot be '1'"),
        ("seed = true", "seed cannot be True"),
        ('rt_unit = "hours"', "rt_unit cannot be"),
        ('set = ["kappa=1"]', "set cannot be"),
        ('set = {kappa = "high"}', "set cannot be"),
        ("data = [1]", "data cannot be"),
        ("overwrite = true", "cannot ask to overwrite"),
        ("seed 1", "not valid TOML.*line 1"),
        ("seed = 1", "No data was given"),
    ],
)
def test_a_bad_file_names_the_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        arguments_for(fit, written(tmp_path, text))
