"""Grammars whose states are the last few targets."""

from collections.abc import Mapping, Sequence
from itertools import product

import numpy as np
from numpy.typing import NDArray

from . import limits
from .errors import InputError
from .grammar import Grammar

type History = tuple[int, ...]  # indices into symbols, oldest first


def equal_angles(locations: int) -> NDArray[np.float64]:
    return 2 * np.pi * np.arange(locations, dtype=np.float64) / locations


def stationary(
    transition: NDArray[np.float64], start: NDArray[np.float64] | None = None
) -> NDArray[np.float64]:
    """The long-run share of time in each state, from `start` (uniform by default); also if periodic."""
    power = (transition + np.eye(len(transition))) / 2
    for _ in range(40):
        previous, power = power, power @ power
        power[power < 1e-100] = 0  # denormal numbers are slow
        power /= power.sum(axis=1, keepdims=True)
        if np.abs(power - previous).max() < 1e-14:
            break
    share = power.mean(axis=0) if start is None else start @ power
    share[share < 1e-13] = 0
    return share / share.sum()


def check_locations(symbols: Sequence[str], place: str) -> None:
    """Refuse too few or too many locations, or two with one name."""
    limits.check_limit(len(symbols), limits.LOCATIONS, "locations", place)
    if len(symbols) < 2:
        raise InputError(f"{place}: a grammar needs at least 2 locations, not {len(symbols)}.")
    folded = [symbol.lower() for symbol in symbols]
    if twice := [symbol for symbol in symbols if folded.count(symbol.lower()) > 1]:
        raise InputError(f"{place}: location {twice[-1]!r} is named twice (letter case does not count).")


def history_name(history: History, symbols: Sequence[str]) -> str:
    separator = " > " if any(" " in symbol for symbol in symbols) else " "
    return separator.join(symbols[index] for index in history)


def longest_suffix(history: History, known: Mapping[History, object]) -> History | None:
    return next((history[cut:] for cut in range(len(history)) if history[cut:] in known), None)


def all_histories(locations: int, order: int) -> list[History]:
    """Every sequence of `order` targets, in the order of their value in base `locations`."""
    if not 1 <= order <= 10:
        raise InputError(f"--order must be from 1 to 10, not {order}.")
    limits.check_limit(
        locations**order, limits.STATES, "states", f"--order {order} with {locations} locations"
    )
    return list(product(range(locations), repeat=order))


def chain_grammar(symbols: Sequence[str], rows: Mapping[History, NDArray[np.float64]], place: str) -> Grammar:
    """The endless chain with these next-target probabilities. The longest history that applies counts."""
    check_locations(symbols, place)
    limits.check_limit(len(rows), limits.STATES, "states", place)
    # To reach a long history the chain must remember its beginnings, which predict as their own ends do.
    beginnings = {history[:cut] for history in rows for cut in range(1, len(history))}
    sources = {history: longest_suffix(history, rows) for history in sorted({*rows, *beginnings})}
    rows = {history: rows[source] for history, source in sources.items() if source is not None}
    limits.check_limit(len(rows), limits.STATES, "states", place)
    index = {history: state for state, history in enumerate(rows)}
    order = max(map(len, rows))
    transition = np.zeros((len(rows), len(rows)))
    for history, row in rows.items():
        for target in np.flatnonzero(row).tolist():
            if (after := longest_suffix((*history, target), index)) is None:
                name = history_name((*history, target)[-order:], symbols)
                raise InputError(f"{place}: {name!r} can occur, but no row says what follows it.")
            transition[index[history], index[after]] = row[target]
    return Grammar(
        symbols=tuple(symbols),
        states=tuple(history_name(history, symbols) for history in rows),
        emits=np.array([history[-1] for history in rows]),
        transition=transition,
        start=stationary(transition),
        angles=equal_angles(len(symbols)),
        classes=np.zeros(len(symbols), dtype=np.int64),
        ends=np.zeros(len(rows), dtype=bool),
        order=order,
    )


def uniform_grammar(symbols: Sequence[str], order: int = 1) -> Grammar:
    """Every location equally likely after every history. State i is the history whose base-K value is i."""
    check_locations(symbols, "The targets")
    row = np.full(len(symbols), 1 / len(symbols))
    return chain_grammar(symbols, dict.fromkeys(all_histories(len(symbols), order), row), "The targets")


def normalised(row: NDArray[np.float64], place: str, advice: str = "") -> NDArray[np.float64]:
    """Probabilities that sum to one, allowing for two-decimal rounding."""
    total = row.sum()
    if not abs(total - 1) <= max(0.01, 0.005 * np.count_nonzero(row)) + 1e-9:
        raise InputError(f"{place} sum to {total:.6g}, not 1.{advice}")
    return row if abs(total - 1) < 1e-12 else row / total
