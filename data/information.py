"""Surprisal, entropy and entropy reduction of a grammar's transitions, in bits."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import entr

from .errors import InputError
from .grammar import Grammar
from .grammar_files import GrammarSource, read_grammars

_LONGEST_HORIZON = 10_000


def entropy(probabilities: NDArray[np.float64]) -> NDArray[np.float64]:
    """Bits, over the last axis."""
    return entr(probabilities).sum(axis=-1) / np.log(2)


def grammar_table(grammar: GrammarSource, horizon: int | None = None) -> pd.DataFrame:
    """One row for each possible transition between states, after any key columns that vary.

    `p` is the transition's probability. `surprisal` is that of its `target` in the state `from`, and
    `entropy` that of the next target there. `entropy_reduction` is the fall, never below zero,
    in the entropy of the path ahead: to the sentence's end or, given a `horizon` or an endless chain,
    over the next `horizon` targets (1 by default).
    """
    if horizon is not None and not 1 <= horizon <= _LONGEST_HORIZON:
        raise InputError(f"--horizon must be from 1 to {_LONGEST_HORIZON:,} targets, not {horizon}.")
    keyed = read_grammars(grammar)
    tables = [
        pd.DataFrame(dict(zip(keyed.keys, key, strict=True)) | _columns(one, horizon))
        for key, one in keyed.grammars.items()
    ]
    table = pd.concat(tables, ignore_index=True)
    return table.drop(columns=[key for key in keyed.keys if table[key].nunique() == 1])


def _columns(grammar: Grammar, horizon: int | None) -> dict[str, object]:
    before, after = np.nonzero(grammar.transition)
    ahead, remaining = _entropy_ahead(grammar, horizon)
    states, target = np.array(grammar.states), grammar.emits[after]
    return {
        "from": states[before],
        "to": states[after],
        "target": np.array(grammar.symbols)[target],
        "p": grammar.transition[before, after],
        "surprisal": 0.0 - np.log2(grammar.prediction[before, target]),
        "entropy": entropy(grammar.prediction)[before],
        "entropy_reduction": np.maximum(ahead[before] - remaining[after], 0),
    }


def _entropy_ahead(grammar: Grammar, horizon: int | None) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """By state, the path's entropy on leaving it and on arriving in it. They differ at a sentence's end."""
    step = entropy(grammar.transition)
    if horizon is not None or not grammar.ends.any():
        ahead = step
        for _ in range((horizon or 1) - 1):
            ahead = step + grammar.transition @ ahead
        return ahead, ahead
    can_end = grammar.ends
    for _ in grammar.states:
        can_end = can_end | (grammar.transition @ can_end > 0)
    if not can_end.all():
        raise InputError(
            f"No sentence ends after state {grammar.states[can_end.argmin()]!r}. Give a --horizon."
        )
    ahead = np.linalg.solve(np.eye(len(step)) - grammar.transition * ~grammar.ends, step)
    return ahead, ahead * ~grammar.ends
