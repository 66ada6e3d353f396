"""Grammars from the targets' own transition frequencies, and whether such a grammar is enough."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import gammaln

from . import limits
from .chains import all_histories, chain_grammar
from .context import position_in_run
from .errors import InputError
from .grammar import Grammar

_CONCENTRATIONS = (0.25, 1.0, 4.0, 16.0, 64.0, 256.0)
_LOG_ODDS = 12.0  # a Bayes factor of 160,000: rare by chance even over hundreds of participants
_NATS_A_TRIAL = 0.005  # less than this is not worth a richer grammar


def empirical_grammars(
    trials: pd.DataFrame, symbols: Sequence[str], order: int, counts: NDArray[np.bool_]
) -> list[Grammar]:
    """For each grammar_index, the frequencies among trials that count; uniform after an unseen history."""
    histories = all_histories(len(symbols), order)
    groups = trials["grammar_index"].max() + 1
    limits.check_limit(
        groups * len(histories) ** 2, limits.CELLS, "cells in the matrices", f"--order {order}"
    )
    rows = _transitions(trials, len(symbols), order)[counts & (position_in_run(trials) >= order)]
    seen = np.zeros((groups, len(histories), len(symbols)))
    np.add.at(seen, (rows["grammar"], rows["history"], rows["target"]), 1)
    seen[seen.sum(axis=2) == 0] = 1
    seen /= seen.sum(axis=2, keepdims=True)
    return [chain_grammar(symbols, dict(zip(histories, p, strict=True)), "The targets") for p in seen]


def check_sufficient(trials: pd.DataFrame, locations: int, order: int, counts: NDArray[np.bool_]) -> None:
    """Stop if an earlier target, or the block, predicts the targets beyond their last `order`."""
    rows, position = _transitions(trials, locations, order), position_in_run(trials)
    block = pd.factorize(trials["block"])[0]
    rivals = {
        "differ between blocks. Give --split block, or the column that tells the grammars apart": (
            block,
            order,
        )
    }
    for lag in (order + 1, order + 2):
        earlier = trials["target_index"].shift(lag, fill_value=0).to_numpy()
        rivals[f"depend on the target {lag} trials back. Give --order {lag}"] = (earlier, lag)
    found = []
    for cause, (rival, needs) in rivals.items():
        evidence, size = _log_bayes_factors(rows.assign(rival=rival)[counts & (position >= needs)])
        each = evidence.max(axis=1)[lambda odds, size=size: odds > _LOG_ODDS + _NATS_A_TRIAL * size]
        pooled = evidence.sum().max()
        if len(each) or pooled > _LOG_ODDS + _NATS_A_TRIAL * size.sum():
            found.append((max(pooled, each.sum()), cause, evidence.max(axis=1).idxmax()))
    if found:
        # A repeating sequence shows at every lag, so take the first cause that explains most of it.
        _, cause, group = next(item for item in found if item[0] >= 0.5 * max(found)[0])
        who = trials["participant"][trials["grammar_index"] == group].iloc[0]
        raise InputError(
            f"--grammar empirical: the transitions (most clearly those of participant {who!r}) {cause}; "
            "or pool them on purpose with --force-grammar."
        )


def _transitions(trials: pd.DataFrame, locations: int, order: int) -> pd.DataFrame:
    target = trials["target_index"]
    history = sum(target.shift(lag + 1, fill_value=0) * locations**lag for lag in range(order))
    return pd.DataFrame({"grammar": trials["grammar_index"], "history": history, "target": target})


def _log_bayes_factors(rows: pd.DataFrame) -> tuple[pd.DataFrame, pd.Series]:
    """[grammar, concentration] evidence that `rival` matters, and each grammar's number of trials.

    The null is the pooled frequencies p after each history. The alternative draws each rival value's own
    probabilities from Dirichlet(concentration * p). Unlike chi-squared, this holds for rare transitions.
    """
    cells = rows.groupby(["grammar", "history", "rival", "target"]).size()
    p = cells.groupby(level=[0, 1, 3]).transform("sum") / cells.groupby(level=[0, 1]).transform("sum")
    totals = cells.groupby(level=[0, 1, 2]).sum()
    evidence = {
        weight: (gammaln(cells + weight * p) - gammaln(weight * p) - cells * np.log(p)).groupby(level=0).sum()
        - (gammaln(totals + weight) - gammaln(weight)).groupby(level=0).sum()
        for weight in _CONCENTRATIONS
    }
    return pd.DataFrame(evidence), totals.groupby(level=0).sum()
