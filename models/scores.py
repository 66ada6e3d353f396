"""`score`: string measures for files, tables or lists of strings."""

import logging
from collections.abc import Container, Mapping, Sequence

import pandas as pd

from ..data.errors import InputError
from ..data.filters import Where, parse_conditions
from ..data.judgements import read_strings
from ..data.labels import Pairs, as_list, as_pairs, counted, normal_name, split_items
from ..data.stimuli import GrammarSource, Strings, as_source, read_string_grammar
from ..data.table import Source
from .scoring import Measure, Scoring, fragment_table, score_table, training_keys
from .string_measures import MEASURES


def score(
    test: Strings,
    training: Strings,
    *,
    measures: Sequence[str] = MEASURES,
    extra: Mapping[str, Measure] | None = None,
    grammar: GrammarSource | None = None,
    fragments: bool = False,
    column: Pairs | None = None,
    where: Where = None,
    training_where: Where = None,
    training_by: Sequence[str] | None = None,
    separator: str | None = None,
    mapping: Pairs | None = None,
    alphabet_size: int | None = None,
    online: bool = False,
    untrained: bool = False,
) -> pd.DataFrame:
    """Score each test string against its training list, keeping the test's order, duplicates and columns.

    `test` and `training` are each a file, a DataFrame, a list of strings or `reber-allen`. Columns that
    both have, or those in `training_by`, say whose training list a row gets. `extra` adds measures: each
    is a function of the string's symbols and a list of the training strings' symbols. `grammar` adds
    `grammatical`. With `fragments`, the result has one row for each anchored fragment instead. `Scoring`
    describes the last five options.
    """
    strings = read_strings(as_source(test, "test"), column=column, where=where)
    lists = read_training(as_source(training, "training"), strings, column, training_where, training_by)
    scoring = Scoring(separator, as_pairs(mapping, "--map"), alphabet_size, online, untrained)
    if fragments:
        return fragment_table(strings, lists, scoring)
    language = None if grammar is None else read_string_grammar(grammar)
    return score_table(strings, lists, scoring, split_items(measures), extra, language)


def read_training(
    source: Source, columns: Container[str], column: Pairs | None, where: Where, by: Sequence[str] | None
) -> pd.DataFrame:
    """Training strings, with the key columns that match them to a test table that has these `columns`."""
    lists = read_strings(source, column=column, where=where)
    if by is not None:
        keys = [normal_name(name) for name in as_list(by)]
        for name in set(keys).difference(training_keys(columns, lists)):
            raise InputError(
                f"--training-by {name}: both the training and the test table must have this column"
            )
    elif where and "participant" in lists and "participant" in columns:
        keys = ["participant"]  # rows picked from a trial log, whose other columns are not keys
    else:
        chosen = {normal_name(condition.column) for condition in parse_conditions(where)}
        keys = [name for name in training_keys(columns, lists) if name not in chosen]
        if "participant" in lists and "participant" not in keys:
            keys.append("participant")
    for name in keys:
        if empty := lists[name].isna().sum():
            raise InputError(
                f"'{name}' says whose training list a row is in, but {empty} rows leave it empty"
            )
    lists = lists[[*keys, "string"]]
    whose = f"a list for each {' and '.join(keys)}" if keys else "one list for everyone"
    lists.attrs["notes"] = [f"Training has {counted(len(lists), 'string')}, as {whose}."]
    logging.getLogger("seqbayes").info(*lists.attrs["notes"])
    return lists
