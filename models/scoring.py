"""Scoring a table of test strings, each against its own training list."""

import logging
from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..data.errors import InputError
from ..data.roles import key_text
from ..data.string_grammar import StringGrammar
from ..data.symbols import choose_separator, split_symbols
from .string_measures import (
    CHUNK_MEASURES,
    EDIT_MEASURES,
    ITEM_MEASURES,
    MEASURES,
    S_MEASURES,
    Experience,
    edit_measures,
)

logger = logging.getLogger("seqbayes")

type Symbols = tuple[str, ...]
type Measure = Callable[[Symbols, Sequence[Symbols]], float]

MAX_PAIRS = 10**10  # of strings, for edit distances
MAX_ALPHABET = 50_000
# Columns that describe a row, and so never say whose training list it is in.
_NOT_KEYS = {"string", "item", "grammatical", "trial", "response", "rating", "yes", "n", "heldout", *MEASURES}


@dataclass(frozen=True)
class Scoring:
    """How strings are read and scored."""

    separator: str | None = None  # between symbols; "" for characters, None to tell from the strings
    mapping: Mapping[str, str] = field(default_factory=dict)  # test symbol -> training symbol
    alphabet_size: int | None = None  # continuations of an unseen fragment, the end included
    online: bool = False  # each test string joins its participant's training list once scored
    untrained: bool = False  # rows with no training list are untrained controls, not a mistake


class _Group(NamedTuple):
    """Test rows that share a history. Strings are coded with one character a symbol."""

    rows: NDArray[np.int64]
    test: list[str]
    training: list[str]


def training_keys(test: Container[str], training: Iterable[str]) -> list[str]:
    """The columns that pick each test row's training list: those that both tables have."""
    return [name for name in training if name in test and name not in _NOT_KEYS]


def score_table(
    test: pd.DataFrame,
    training: pd.DataFrame,
    scoring: Scoring,
    measures: Sequence[str] = MEASURES,
    extra: Mapping[str, Measure] | None = None,
    grammar: StringGrammar | None = None,
) -> pd.DataFrame:
    """`string`, the measures, and the test table's other columns, in the test table's order."""
    if unknown := [name for name in measures if name not in MEASURES]:
        raise InputError(f"there is no measure '{unknown[0]}'; the measures are {', '.join(MEASURES)}")
    groups, symbol = _groups(test, training, scoring)
    edits = not set(EDIT_MEASURES).isdisjoint(measures)
    pairs = sum(
        len(group.test) * (len(group.training) + scoring.online * len(group.test)) for group in groups
    )
    if edits and pairs > MAX_PAIRS:
        raise InputError(
            f"edit distances would compare {pairs:,} pairs of strings, and the limit is {MAX_PAIRS:,}; "
            "choose other measures with --measure"
        )

    def decode(string: str) -> Symbols:
        return tuple(map(symbol.__getitem__, string))

    counted = S_MEASURES + CHUNK_MEASURES + ITEM_MEASURES
    values, distances = np.empty((len(test), len(counted))), np.empty((len(test), 2))
    added = {name: np.empty(len(test)) for name in extra or {}}
    for group in groups:
        values[group.rows] = [known.measures(string) for string, known in _histories(group, scoring)]
        if edits:
            distances[group.rows] = edit_measures(group.test, group.training, scoring.online)
        for name, measure in (extra or {}).items():
            seen = tuple(map(decode, group.training))
            for row, string in zip(group.rows, map(decode, group.test), strict=True):
                added[name][row] = measure(string, seen)
                seen += (string,) * scoring.online
    computed = dict(zip(counted + EDIT_MEASURES, [*values.T, *distances.T], strict=True))
    columns = {
        name: computed[name].astype(int if name in (*ITEM_MEASURES, "edit_distance") else float)
        for name in measures
    } | added
    if grammar is not None:
        grammar.check_alphabet(symbol.values())
        columns["grammatical"] = np.empty(len(test), int)
        for group in groups:
            columns["grammatical"][group.rows] = [grammar.accepts(decode(string)) for string in group.test]
    renamed = {name: f"{name}_given" for name in columns if name in test}
    for name, given in renamed.items():
        logger.info("The table's own column %s is kept as %s.", name, given)
    others = test.drop(columns=["string", *renamed.values()], errors="ignore").rename(columns=renamed)
    return pd.concat([test[["string"]].assign(**columns), others], axis="columns")


def fragment_table(test: pd.DataFrame, training: pd.DataFrame, scoring: Scoring) -> pd.DataFrame:
    """One row for each anchored fragment of each test row, with its S and whether training had it."""
    groups, symbol = _groups(test, training, scoring)
    joiner = "" if all(len(name) == 1 for name in symbol.values()) else scoring.separator or " "
    records = []
    for group in groups:
        for row, (string, known) in zip(group.rows, _histories(group, scoring), strict=True):
            forward, backward, unseen = known.fragments(string)
            for direction, seen in (("forward", forward), ("backward", backward)):
                for size in range(len(string) + 1):
                    part = string[:size] if direction == "forward" else string[len(string) - size :]
                    text = joiner.join(map(symbol.__getitem__, part))
                    fragment = f"^{text}" if direction == "forward" else f"{text}$"
                    found = size < len(seen)
                    records.append((row, direction, fragment, int(found), seen[size] if found else unseen))
    table = pd.DataFrame(records, columns=["row", "direction", "fragment", "seen", "s"])
    table = table.sort_values("row", kind="stable", ignore_index=True)
    who = test[["string", *training_keys(test, training)]].iloc[table["row"]].reset_index(drop=True)
    return who.join(table.assign(row=table["row"] + 1))


def training_information(test: pd.DataFrame, training: pd.DataFrame, scoring: Scoring) -> list[float]:
    """The bits that each training list carries, in order of first use, over the alphabet of all of them."""
    groups, symbol = _groups(test, training, scoring)
    return [Experience(group.training).information(len(symbol) + 1) for group in groups]


def _histories(group: _Group, scoring: Scoring) -> Iterator[tuple[str, Experience]]:
    """Each test string, with what is known when it is shown."""
    known = Experience(group.training, scoring.alphabet_size)
    for string in group.test:
        yield string, known
        if scoring.online:
            known.add(string)


def _groups(
    test: pd.DataFrame, training: pd.DataFrame, scoring: Scoring
) -> tuple[list[_Group], dict[str, str]]:
    """The test rows by history, and the symbol that each character stands for."""
    if test.empty:
        raise InputError("there are no test strings")
    keys = training_keys(test, training)
    if "participant" in training and "participant" not in keys and training["participant"].nunique() > 1:
        raise InputError("training has a list for each participant, but the test strings have no participant")
    tests, trainings = test["string"].tolist(), training["string"].tolist()
    separator = choose_separator(tests + trainings) if scoring.separator is None else scoring.separator
    characters: dict[str, str] = {}

    def encode(strings: list[str], mapping: Mapping[str, str]) -> NDArray[np.object_]:
        codes = {
            string: "".join(
                characters.get(name) or characters.setdefault(name, chr(len(characters) + 1))
                for name in (mapping.get(part, part) for part in split_symbols(string, separator))
            )
            for string in dict.fromkeys(strings)
        }
        if len(characters) > MAX_ALPHABET:
            raise InputError(f"the strings have {len(characters):,} symbols; the limit is {MAX_ALPHABET:,}")
        return np.array([codes[string] for string in strings], dtype=object)

    shown, trained = encode(tests, scoring.mapping), encode(trainings, {})
    symbol = {character: name for name, character in characters.items()}
    lists = _rows_by(training, keys)
    separate = ["participant"] if scoring.online and "participant" in test else []
    groups = []
    for key, rows in _rows_by(test, keys + separate).items():
        whose = " and ".join(f"{name} {value}" for name, value in zip(keys, key, strict=False))
        own = trained[lists.get(key[: len(keys)], [])].tolist()
        if not own and not scoring.untrained:
            raise InputError(
                f"there are no training strings for {whose or 'the test'}; if these are untrained controls, "
                "pass --untrained; if the tables share a column by accident, name the keys with --training-by"
            )
        groups.append(_Group(rows, shown[rows].tolist(), own))
        alphabets = ({symbol[character] for character in set("".join(part))} for part in groups[-1][1:])
        _check_alphabets(*alphabets, scoring=scoring, whose=whose and f" for {whose}")
    return groups, symbol


def _rows_by(table: pd.DataFrame, keys: list[str]) -> dict[tuple[str, ...], NDArray[np.int64]]:
    """Positions of the rows with each key. Keys are compared as text, as they would be between files."""
    rows: dict[tuple[str, ...], list[int]] = {}
    columns = [key_text(table[name]).tolist() for name in keys]
    for row, *key in zip(range(len(table)), *columns, strict=True):
        rows.setdefault(tuple(key), []).append(row)
    return {key: np.array(positions) for key, positions in rows.items()}


def _check_alphabets(test: set[str], training: set[str], *, scoring: Scoring, whose: str) -> None:
    spellings = Counter(name.casefold() for name in training)
    recased = {name for name in test - training - set(scoring.mapping) if spellings[name.casefold()]}
    if training and (recased or (test.isdisjoint(training) and test.isdisjoint(scoring.mapping))):
        problem = "differ in letter case" if recased else "have nothing in common"
        raise InputError(
            f"the test symbols ({', '.join(sorted(recased or test)[:8])}) and the training symbols "
            f"({', '.join(sorted(training)[:8])}){whose} {problem}; say which is which with "
            "--map TEST=TRAINING for each test symbol"
        )
    if scoring.alphabet_size is not None and scoring.alphabet_size < 2:
        raise InputError("--alphabet-size counts the symbols and the end of a string, so it is at least 2")
