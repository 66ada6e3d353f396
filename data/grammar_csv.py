"""Markov chains as from,to,p tables, with key columns if there are several."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from . import limits
from .cells import identifiers, probabilities
from .chains import History, chain_grammar, check_locations, normalised
from .export import csv_text
from .formats import Wanted
from .grammar import Grammar
from .labels import natural_order
from .table import Source, Table, read_table

_P = ("p", "prob", "probability")


def parse_chains(source: Source) -> tuple[tuple[str, ...], dict[tuple[str, ...], Grammar]]:
    """The key columns' names, and a grammar for each of their combinations."""
    table = read_table(source, Wanted(("from", "to", *_P), others=True))
    advice = "A grammar's table has one row a transition, under from, to and p."
    p_column = next(filter(table.has, _P), "p")
    for column in ("from", "to", p_column):
        table.require(column, advice)
        table.refuse_blank(table.text(column) == "", table.text(column), "Every row needs from, to and p.")
    p = probabilities(table, table.text(p_column))
    table.refuse(p.isna(), table.text(p_column), "is not a probability.")
    symbols, rows = _transitions(table)
    rows["p"] = p
    others = {name: identifiers(table.text(name)) for name in table.cells if name not in ("from", "to", *_P)}
    keys = {name: values for name, values in others.items() if _is_key(values, rows)}
    groups = list(rows.groupby(list(keys.values()), sort=False)) if keys else [((), rows)]
    cells = sum(group["from"].nunique() ** 2 for _, group in groups)
    limits.check_limit(cells, limits.CELLS, "cells in the transition matrices", table.name)
    return tuple(keys), {key: _chain(table, symbols, group) for key, group in groups}


def chains_text(keys: Sequence[str], grammars: Mapping[tuple[str, ...], Grammar]) -> str:
    """The table from which `parse_chains` gives these grammars back."""
    rows = [
        (*key, state, symbol, p)
        for key, grammar in grammars.items()
        for state, row in zip(grammar.states, grammar.prediction, strict=True)
        for symbol, p in zip(grammar.symbols, row, strict=True)
    ]
    return csv_text(pd.DataFrame(rows, columns=[*keys, "from", "to", "p"]))


def split_history(text: str, symbols: Sequence[str]) -> History | None:
    """The symbols in 'a b', 'a>b', 'a-b', 'ab' and the like; None if it is not made of symbols."""
    index = {symbol.lower(): at for at, symbol in enumerate(symbols)}
    text = text.lower()
    separators = (r"\s*-?>\s*", r"\s+", r"\s*[,;|/+]\s*", r"\s*[-_]\s*")
    for parts in ([text], *(re.split(separator, text) for separator in separators), list(text)):
        if all(part in index for part in parts):
            return tuple(index[part] for part in parts)
    return None


def _transitions(table: Table) -> tuple[list[str], pd.DataFrame]:
    """The symbols in natural order, and each row's history and next symbol as indices into them."""
    before, after = identifiers(table.text("from")), identifiers(table.text("to"))
    symbols = natural_order(after[~after.str.lower().duplicated()])
    limits.check_limit(len(symbols), limits.LOCATIONS, "locations", table.name)
    for text in before.unique():  # a symbol that nothing leads to
        if split_history(text, symbols) is None and re.fullmatch(r"\w+", text):
            symbols = natural_order([*symbols, text])
            limits.check_limit(len(symbols), limits.LOCATIONS, "locations", table.name)
    check_locations(symbols, table.name)
    histories = {text: split_history(text, symbols) for text in before.unique()}
    history = before.map(histories.get)
    table.refuse(history.isna(), before, "is not a sequence of the symbols under `to`.")
    index = {symbol.lower(): at for at, symbol in enumerate(symbols)}
    return symbols, pd.DataFrame({"from": history, "to": after.str.lower().map(index)})


def _is_key(values: pd.Series, rows: pd.DataFrame) -> bool:
    """A key column divides the table into whole grammars; a count or a comment does not."""
    totals = rows["p"].groupby([values, rows["from"]], sort=False).sum()
    whole = (totals > 0.5) & ((totals / totals.round() - 1).abs() < 0.05)
    return bool((values != "").all() and whole.mean() > 0.5 and totals.groupby(level=0).size().median() > 1)


def _chain(table: Table, symbols: Sequence[str], rows: pd.DataFrame) -> Grammar:
    twice = rows.duplicated(["from", "to"])
    if twice.any():
        cause = "is listed twice for one `from`. Several grammars need a key column, filled in on every row."
        table.refuse(twice, table.text("to"), cause)
    codes, histories = pd.factorize(rows["from"])
    matrix = np.zeros((len(histories), len(symbols)))
    matrix[codes, rows["to"]] = rows["p"]
    swapped = np.allclose(matrix.sum(axis=0), 1, atol=0.02)
    advice = " They do sum to 1 for each `to`: are `from` and `to` swapped?" if swapped else ""
    chain = {}
    for history, row, first in zip(histories, matrix, rows["from"].drop_duplicates().index, strict=True):
        place = f"{table.place(first)}: the probabilities from {table.cells.at[first, 'from']!r}"
        chain[history] = normalised(row, place, advice)
    return chain_grammar(symbols, chain, table.place(rows.index[0]) if len(rows) < len(table) else table.name)
