"""What is known of each trial beforehand: motor habits, and the grammar's surprisal and entropy."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import entr

from ..data.errors import InputError
from ..data.study import Study
from .formula import INTERCEPT, build_design

RAREST = 2.0**-12  # no target is more surprising than this


def earlier(trials: pd.DataFrame, column: str, lag: int = 1) -> pd.Series:
    """A column's value some trials before, within the run."""
    return trials[column].groupby(trials["run"]).shift(lag)


def grammar_predictions(study: Study) -> np.ndarray:
    """[trial, K] the true probability of each target."""
    trials, locations = study.trials, len(study.grammars[0].symbols)
    if study.kind == "p_target":
        p = trials["p_target"].fillna(1 / locations).to_numpy(float)[:, None]
        return np.hstack([p, np.repeat((1 - p) / (locations - 1), locations - 1, axis=1)])
    return by_context(study, [grammar.prediction for grammar in study.grammars])


def by_context(study: Study, tables: Sequence[np.ndarray]) -> np.ndarray:
    """[trial, ...] from each grammar's [S, ...] table, averaged over the states that the context allows."""
    result = np.empty((len(study.trials), *tables[0].shape[1:]), "f4")
    context = study.trials["context_index"].to_numpy()
    for number, rows in study.trials.groupby("grammar_index").indices.items():
        distinct, inverse = np.unique(context[rows], return_inverse=True)
        result[rows] = np.tensordot(study.contexts[distinct, : len(tables[number])], tables[number], 1)[
            inverse
        ]
    return result


def information(predictions: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Surprisal and entropy in bits, from [..., trial, K] predictions."""
    chance = predictions[..., np.arange(len(target)), target]
    return -np.log2(chance.clip(min=RAREST)), entr(predictions).sum(axis=-1) / np.log(2)


def habits(study: Study) -> pd.DataFrame:
    """The default effects on time. Left out of a model, they pass for learning."""
    trials, symbols = study.trials, study.grammars[0].symbols
    columns = {}
    if study.ordered:
        by_person = trials.groupby("participant")["run"]
        practice = np.log(by_person.cumcount() + 20.0)
        columns["time_practice"] = practice - practice.groupby(trials["participant"]).transform("mean")
        columns["time_after_error"] = earlier(trials, "correct").eq(False).fillna(False)
    if study.kind != "p_target":
        target, previous = trials["target_index"], earlier(trials, "target_index")
        moved = (target - previous).abs().where(target != previous)
        if study.grammars[0].centre:
            moved = np.minimum(moved, len(symbols) - moved)
        columns["time_repeat"] = target == previous
        columns["time_return"] = (target == earlier(trials, "target_index", 2)) & (target != previous)
        for index, symbol in enumerate(symbols[:-1]):  # the last location has minus their sum
            columns[f"time_position_{symbol}"] = (target == index).astype(int) - (target == len(symbols) - 1)
        columns["time_distance"] = (moved - (len(symbols) + 1) / 3).fillna(0)  # about its mean
    return pd.DataFrame(columns, trials.index, dtype=float)


def time_covariates(study: Study, used: np.ndarray, own: Sequence[str], regression: bool) -> pd.DataFrame:
    """One column for each effect on time. A default effect that the design cannot show is left out."""
    defaults = habits(study)
    if regression:
        surprisal, entropy = information(grammar_predictions(study), study.trials["target_index"].to_numpy())
        defaults.insert(0, "time_surprisal", surprisal - surprisal[used].mean(dtype=float))
        defaults.insert(1, "time_entropy", entropy - entropy[used].mean(dtype=float))
    added = pd.DataFrame(index=defaults.index)
    if own:
        matrix = build_design(" + ".join(own), study.trials[used]).fixed.drop(
            columns=INTERCEPT, errors="ignore"
        )
        added = (matrix - matrix.mean()).add_prefix("time_").reindex(defaults.index, fill_value=0.0)
    candidates = pd.concat([defaults, added], axis=1)
    matrix = np.column_stack([np.ones(used.sum()), candidates[used]])
    products, kept = matrix.T @ matrix, [0]
    for index, name in enumerate(candidates, 1):
        explained = products[index, kept] @ np.linalg.solve(
            products[np.ix_(kept, kept)], products[kept, index]
        )
        novel = products[index, index] - explained > 1e-6 * products[index, index] > 0
        if index > defaults.shape[1] and (not novel or name in defaults):
            raise InputError(
                f"--covariate {name.removeprefix('time_')} does not vary, or repeats another effect."
            )
        kept += [index] * bool(novel)
    return candidates.iloc[:, np.array(kept[1:], int) - 1]
