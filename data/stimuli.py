"""String grammars and stimulus lists, from files or built in.

`reber-allen` is the grammar of Reber & Allen (1978), with the 20 training and 50 test strings that
Dulany, Carlson & Dewey (1984) used with it.
"""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from .cells import booleans, identifiers
from .errors import InputError
from .formats import Wanted
from .judgements import read_strings
from .limits import STATES, check_limit
from .string_grammar import StringGrammar
from .symbols import split_symbols
from .table import Source, read_table

REBER_ALLEN = "reber-allen"

type Strings = str | os.PathLike[str] | pd.DataFrame | Sequence[str]
type GrammarSource = str | os.PathLike[str] | StringGrammar


def locate[T](source: T, part: str) -> T | Path:
    """The "grammar", "training" or "test" file of `reber-allen`; any other source as it is."""
    if isinstance(source, str) and source == REBER_ALLEN:
        return Path(__file__).parent / "builtin" / f"{REBER_ALLEN}-{part}.csv"
    return source


def as_source(strings: Strings, part: str) -> Source:
    """What the reader takes, with a list understood as strings and not as names of files."""
    if isinstance(strings, str | os.PathLike | pd.DataFrame):
        return locate(strings, part)
    return pd.DataFrame({"string": list(strings)}, dtype="str")


def read_string_grammar(source: GrammarSource) -> StringGrammar:
    """Read `reber-allen`, or a table of arcs: `from`, `symbol` (or `letter`), `to`, `to_is_accepting`.

    Strings start in the first row's `from` state.
    """
    if isinstance(source, StringGrammar):
        return source
    names = ("from", "symbol", "letter", "to", "to_is_accepting")
    table = read_table(locate(source, "grammar"), Wanted(names))
    check_limit(len(table), STATES, "arcs", table.name)
    columns = [
        identifiers(table.text(name))
        for name in ("from", "letter" if table.has("letter") else "symbol", "to")
    ]
    for column in (*columns, flags := table.text("to_is_accepting")):
        table.refuse(column == "", column, "every arc must give.")
    sources, symbols, targets = columns
    accepts = booleans(table, flags).astype(bool)
    accepting = frozenset(targets[accepts])
    table.refuse(
        ~accepts & targets.isin(accepting), targets, "is accepting in another row but not in this one."
    )
    if not accepting:
        raise InputError(f"{table.name}: no state is accepting, so no string can end.")
    dead = ~targets.isin(accepting | set(sources))
    table.refuse(dead, targets, "is a state that neither accepts nor has an arc out.")
    return StringGrammar(tuple(zip(sources, symbols, targets, strict=True)), sources.iloc[0], accepting)


def grammar_strings(
    grammar: GrammarSource,
    max_length: int,
    min_length: int = 1,
    *,
    count: int | None = None,
    violations: int = 0,
    seed: int = 0,
) -> pd.DataFrame:
    """Every grammatical string of these lengths, or `count` random ones with that many `violations`."""
    language = read_string_grammar(grammar)
    if count is None and violations:
        raise InputError("ungrammatical strings are sampled, so give a count")
    strings = (
        language.strings(max_length, min_length)
        if count is None
        else language.sample(count, max_length, min_length, violations=violations, seed=seed)
    )
    return pd.DataFrame({"string": strings, "grammatical": int(not violations)})


def check_strings(test: Strings, grammar: GrammarSource, *, separator: str | None = None) -> pd.DataFrame:
    """Whether each string is `grammatical`, and its `violations`: empty if no replacements mend it."""
    language, strings = read_string_grammar(grammar), read_strings(as_source(test, "test"), keep=())["string"]
    split = [
        split_symbols(string, language.separator if separator is None else separator) for string in strings
    ]
    language.check_alphabet({symbol for symbols in split for symbol in symbols})
    violations = pd.Series(map(language.violations, split)).replace(np.inf, np.nan)
    return pd.DataFrame(
        {
            "string": strings,
            "grammatical": (violations == 0).astype(int),
            "violations": violations.astype("Int64"),
        }
    )
