"""From a study's files to the scored table that the endorsement model is fitted to."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..data.errors import InputError
from ..data.filters import Where, parse_conditions
from ..data.judgements import read_judgements
from ..data.labels import Pairs, normal_name
from ..data.limits import check_limit
from ..data.stimuli import GrammarSource, Strings, as_source, read_string_grammar
from ..data.string_grammar import StringGrammar
from ..data.symbols import choose_separator, split_symbols
from ..data.table import Source, column_names
from ..models.endorsement import MAX_CATEGORIES
from ..models.formula import formula_columns
from ..models.scores import read_training
from ..models.scoring import Measure, Scoring, score_table
from ..models.string_measures import MEASURES

MAX_ROWS = 200_000
ANSWERS = ["response", "rating", "yes", "n"]
_OPPOSITE = {"=": "!=", "!=": "=", "<": ">=", "<=": ">", ">": "<=", ">=": "<"}


@dataclass(frozen=True, eq=False)
class Study:
    """Only the columns that the model uses."""

    judgements: pd.DataFrame  # in order of presentation; with `training`, enough to repeat the fit
    training: pd.DataFrame
    scores: (
        pd.DataFrame
    )  # the judgements with `item` and every measure, in an order that their content decides
    scoring: Scoring
    notes: list[str]


def read_study(
    data: Source,
    training: Strings | None,
    formula: str,
    scoring: Scoring,
    *,
    column: Pairs | None = None,
    where: Where = None,
    keys: Pairs | None = None,
    training_where: Where = None,
    training_by: Sequence[str] | None = None,
    holdout: str | None = None,
    extra: Mapping[str, Measure] | None = None,
    grammar: GrammarSource | None = None,
) -> Study:
    """Read judgements and their training lists, and score every row."""
    if training is None:
        where = where or _other_rows(training_where)
    source = data if training is None else as_source(training, "training")
    added = [*(extra or {}), *["grammatical"] * (grammar is not None)]
    named = formula_columns(formula)
    if misplaced := set(named) & set(ANSWERS) | set(extra or {}) & {*MEASURES, *ANSWERS}:
        raise InputError(f"'{min(misplaced)}' is the name of an answer or a built-in measure; use another")
    columns = column_names(data)
    lists = read_training(source, {*columns, "participant"}, column, training_where, training_by)
    keep = [name for name in (*named, *lists) if name not in (*MEASURES, *added, "item")]
    judgements = read_judgements(data, column=column, where=where, keys=keys, keep=keep, holdout=holdout)
    check_limit(len(judgements), MAX_ROWS, "rows", "the judgements")
    notes = judgements.attrs["notes"] + lists.attrs["notes"]
    notes += [
        f"{name} is the built-in measure, not the data's column of that name. Rename the column to use it."
        for name in named
        if name in (*MEASURES, "item") and normal_name(name) in columns
    ]
    if scoring.separator is None:
        scoring = replace(scoring, separator=choose_separator([*judgements["string"], *lists["string"]]))
    judgements = judgements.drop(columns=added, errors="ignore").astype({"heldout": int})
    if "trial" not in judgements:
        judgements["trial"] = judgements.groupby("participant").cumcount() + 1
    language = None if grammar is None else read_string_grammar(grammar)
    scores = scored(judgements, lists, scoring, extra, language)
    judgements = judgements.assign(**{name: scores[name] for name in added})
    # Neither the order of the files nor that of their rows may change the draws.
    order = dict.fromkeys(["participant", "item", *scores.filter(ANSWERS), *named, *MEASURES, *scores])
    return Study(judgements, lists, scores.sort_values(list(order), ignore_index=True), scoring, notes)


def scored(
    table: pd.DataFrame,
    training: pd.DataFrame,
    scoring: Scoring,
    extra: Mapping[str, Measure] | None = None,
    grammar: StringGrammar | None = None,
) -> pd.DataFrame:
    """The table with every measure, and with `item`: the string, however it was spaced."""
    separator = scoring.separator or ""
    items = {string: separator.join(split_symbols(string, separator)) for string in table["string"].unique()}
    return score_table(table, training, scoring, MEASURES, extra, grammar).assign(
        item=table["string"].map(items)
    )


def answer_values(table: pd.DataFrame) -> NDArray[np.int64]:
    """The possible answers: 0 and 1, or the ratings that anyone gave."""
    values = np.unique(table["rating"]) if "rating" in table else np.arange(2)
    if len(values) > MAX_CATEGORIES:
        raise InputError(f"the ratings take {len(values)} values; bin them into at most {MAX_CATEGORIES}")
    return values


def answer_counts(table: pd.DataFrame, values: NDArray[np.int64]) -> NDArray[np.int64]:
    """[rows, values] how often each answer was given."""
    if "yes" in table:
        return np.column_stack([table["n"] - table["yes"], table["yes"]])
    return (table.filter(ANSWERS).to_numpy() == values).astype(np.int64)


def _other_rows(training_where: Where) -> list[str]:
    conditions = parse_conditions(training_where)
    if not conditions:
        raise InputError("give the training list with --training, or pick its rows with --training-where")
    if len(conditions) > 1:
        raise InputError("with several --training-where conditions, pick the test rows with --where")
    return [str(replace(conditions[0], relation=_OPPOSITE[conditions[0].relation]))]
