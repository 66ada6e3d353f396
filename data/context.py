"""What the targets so far say about the grammar's state: forward filtering."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from . import limits
from .chains import longest_suffix, stationary
from .grammar import Grammar
from .grammar_csv import split_history

_DOUBT = 1e-9  # the chance that a run starts where it should not, as when its first trials were not logged


@dataclass(frozen=True)
class Filtered:
    contexts: NDArray[np.float32]  # [U, S_max] the distinct beliefs
    index: NDArray[np.int64]  # [n] each trial's row of them
    p: NDArray[np.float64]  # [n] the probability of each trial's target in its context


def position_in_run(trials: pd.DataFrame) -> NDArray[np.int64]:
    """How many targets of its run precede each trial. A change of grammar starts a run anew."""
    stretch = trials[["run", "grammar_index"]].diff().ne(0).any(axis=1).cumsum()
    return stretch.groupby(stretch).cumcount().to_numpy()


def filter_contexts(trials: pd.DataFrame, grammars: Sequence[Grammar]) -> Filtered:
    """P(state of the previous target | the run's earlier targets) for each trial.

    A block opens in the grammar's `start`, and a run after a gap in its long-run distribution, which also
    stands as the context of a run's first trial. After an impossible target the filter starts again from
    the latest targets. Beliefs recur, so each (belief, target) step is computed once.
    """
    width = max(len(grammar.states) for grammar in grammars)
    beliefs: list[NDArray[np.float32]] = []
    known: dict[bytes, int] = {}

    def intern(weights: NDArray[np.float64]) -> int:
        belief = np.zeros(width, dtype=np.float32)
        belief[: len(weights)] = weights / weights.sum()
        if (key := belief.tobytes()) not in known:
            known[key] = len(beliefs)
            beliefs.append(belief)
            limits.check_limit(len(beliefs) * width, limits.CELLS, "numbers in the contexts", "The grammar")
        return known[key]

    targets, positions = trials["target_index"].tolist(), position_in_run(trials).tolist()
    opens_block = (~trials.duplicated(["participant", "block"])).tolist()
    index, p = np.empty(len(trials), dtype=np.int64), np.empty(len(trials))
    for number, rows in trials.groupby("grammar_index").indices.items():
        grammar = grammars[number]
        shows = grammar.emission.T
        usual = stationary(grammar.transition, grammar.start)
        histories = {split_history(name, grammar.symbols) or (): at for at, name in enumerate(grammar.states)}
        steps: dict[tuple[int, int], tuple[int, float]] = {}
        current = unknown = intern(usual)
        for row in rows.tolist():
            target, position = targets[row], positions[row]
            index[row] = current if position else unknown
            step = (current if position else -1 - opens_block[row], target)
            if step not in steps:
                if position:
                    possible = np.flatnonzero(beliefs[current])
                    prior = beliefs[current][possible] @ grammar.transition[possible]
                else:
                    prior = (grammar.start if opens_block[row] else usual) + _DOUBT
                weights = prior * shows[target]
                steps[step] = (intern(weights) if weights.any() else -1, weights.sum())
            current, p[row] = steps[step]
            if current < 0:
                latest = longest_suffix(
                    tuple(targets[row - min(position, grammar.order - 1) : row + 1]), histories
                )
                weights = shows[target] if shows[target].any() else usual
                if grammar.order > 1 and latest:
                    weights = np.arange(len(usual)) == histories[latest]
                current = intern(weights)
    used, index = np.unique(index, return_inverse=True)
    return Filtered(np.array([beliefs[row] for row in used]), index, p)
