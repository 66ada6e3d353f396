"""Pothos & Bailey's second extension: training sets of one size that carry different information."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.special import expit
from scipy.stats import mannwhitneyu

from ..data.errors import InputError
from ..data.judgements import read_strings
from ..data.stimuli import GrammarSource, Strings, as_source, read_string_grammar
from .endorsement import lay_out
from .judgement_simulation import true_values
from .scoring import Scoring, score_table, training_information
from .string_measures import S_MEASURES

MAX_SETS, MAX_SIZE = 1000, 1000


def sample_training_sets(
    grammar: GrammarSource,
    size: int,
    sets: int,
    max_length: int,
    *,
    exclude: Strings | None = None,
    seed: int = 0,
) -> pd.DataFrame:
    """`set` and `string` for sets of `size` grammatical strings, from one string repeated to all different.

    Strings in `exclude`, such as the test list, are in no set.
    """
    if not (0 < size <= MAX_SIZE and 0 < sets <= MAX_SETS):
        raise InputError(f"ask for 1 to {MAX_SETS} sets of 1 to {MAX_SIZE} strings")
    barred = set() if exclude is None else set(read_strings(as_source(exclude, "test"))["string"])
    pool = [string for string in read_string_grammar(grammar).strings(max_length) if string not in barred]
    if len(pool) < size:
        raise InputError(
            f"only {len(pool)} strings of up to {max_length} symbols can be used; allow longer ones"
        )
    rng = np.random.default_rng(seed)
    varieties = np.linspace(size, 1, sets).round().astype(int)[::-1]
    chosen = np.concatenate([np.resize(rng.choice(len(pool), n, replace=False), size) for n in varieties])
    return pd.DataFrame(
        {"set": np.arange(sets).repeat(size) + 1, "string": [pool[index] for index in chosen]}
    )


def predict_accuracy(
    test: Strings, training: Strings, *, set: Mapping[str, float] | None = None, separator: str | None = None
) -> pd.DataFrame:
    """For each `set` in `training`, the information it carries and the accuracy that it should lead to.

    `information` is the uncertainty in bits that the set removes, summed over its anchored fragments.
    `accuracy` is that of a typical participant with the `intercept`, `w_forward` and `w_backward` in
    `set`. `auc` needs no weights: it is the chance that a grammatical string has the lower average S.
    """
    strings, lists = read_strings(as_source(test, "test")), read_strings(as_source(training, "training"))
    if "grammatical" not in strings or strings["grammatical"].nunique() < 2:
        raise InputError("the test list needs a column `grammatical`, with strings of both kinds")
    if "set" not in lists or lists["set"].isna().any():
        raise InputError("the training table needs a column `set` that says which set each string is in")
    lists, scoring = lists[["set", "string"]], Scoring(separator)
    sets = lists.groupby("set", sort=False)["string"].agg(size="size", distinct="nunique").reset_index()
    crossed = sets[["set"]].merge(strings[["string", "grammatical"]], how="cross")
    rows = []
    for _, scores in score_table(crossed, lists, scoring, S_MEASURES).groupby("set", sort=False):
        model = lay_out("s_forward + s_backward", scores, 2)
        yes = expit(model.fixed @ true_values(model, set or {}))
        legal, s = scores["grammatical"].to_numpy() == 1, scores["s_average"].to_numpy()
        auc = mannwhitneyu(s[~legal], s[legal]).statistic / (legal.sum() * (~legal).sum())
        rows.append((s[legal].mean(), s[~legal].mean(), auc, np.where(legal, yes, 1 - yes).mean()))
    predicted = pd.DataFrame(rows, columns=["s_grammatical", "s_ungrammatical", "auc", "accuracy"])
    return sets.assign(information=training_information(crossed, lists, scoring)).join(predicted)
