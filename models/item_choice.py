"""Choose test strings on which rival measures come apart, by swapping one string at a time."""

import logging
from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..data.errors import InputError
from ..data.judgements import read_strings
from ..data.labels import listing, split_items
from ..data.limits import check_limit
from ..data.stimuli import GrammarSource, Strings, as_source, read_string_grammar
from ..data.string_grammar import StringGrammar
from .endorsement import Floats
from .scores import score
from .string_measures import MEASURES

logger = logging.getLogger("seqbayes")

MAX_CANDIDATES, MAX_CHOSEN = 20_000, 1000
POOL = 1500  # strings of each kind drawn from a grammar
STARTS, SWEEPS = 3, 12
NARROWING = 0.2  # the cost of a chosen measure's lost variance, against that of a correlation


def _candidates(grammar: StringGrammar, lengths: range, seed: int) -> pd.DataFrame:
    """Grammatical strings, and as many that one replaced symbol makes ungrammatical."""
    count = min(POOL, grammar.count(lengths[-1], lengths[0]))
    kinds = [grammar.sample(count, lengths[-1], lengths[0], violations=wrong, seed=seed) for wrong in (0, 1)]
    return pd.DataFrame({"string": [*kinds[0], *kinds[1]]})


def _cost(sums: Floats, products: Floats, count: int, pairs: np.ndarray, spread: np.ndarray) -> Floats:
    """[...] the squared correlations of `pairs`, and how much of their variance the `spread` columns lose."""
    mean = sums / count
    variance = np.maximum(products[..., : sums.shape[-1]] / count - mean**2, 1e-9)
    covariance = products[..., sums.shape[-1] :] / count - mean[..., pairs[0]] * mean[..., pairs[1]]
    squares = covariance**2 / (variance[..., pairs[0]] * variance[..., pairs[1]])
    return squares.sum(axis=-1) + NARROWING * (np.minimum(variance[..., spread] - 1, 0) ** 2).sum(axis=-1)


def _search(
    values: Floats, sizes: Sequence[int], apart: int, rng: np.random.Generator
) -> tuple[float, list[int]]:
    """Rows of [string, column] values, whose first column is grammaticality and next `apart` are chosen."""
    kinds = [np.flatnonzero((values[:, 0] > 0) == kind) for kind in (False, True)]
    columns = values.shape[1]
    pairs = np.array([(a, b) for b in range(1, columns) for a in range(b) if a == 0 or b <= apart]).T
    terms = np.hstack([values, values**2, values[:, pairs[0]] * values[:, pairs[1]]])
    chosen = [row for rows, size in zip(kinds, sizes, strict=True) for row in rng.choice(rows, size, False)]
    for _ in range(SWEEPS):
        before = list(chosen)
        for place in rng.permutation(len(chosen)):
            others = np.delete(chosen, place)
            options = np.setdiff1d(kinds[int(place >= sizes[0])], others)
            totals = terms[others].sum(axis=0) + terms[options]
            costs = _cost(
                totals[:, :columns], totals[:, columns:], len(chosen), pairs, np.arange(1, apart + 1)
            )
            chosen[place] = options[costs.argmin()]
        if chosen == before:
            break
    return float(costs.min()), chosen


def _confounding(table: pd.DataFrame, apart: list[str], balanced: list[str]) -> str:
    correlations = table[["grammatical", *apart, *balanced]].corr().abs().fillna(0)
    among = np.triu(correlations.loc[apart, apart], 1).max()
    return f"{among:.2f} among them and {correlations['grammatical'].iloc[1:].max():.2f} with grammaticality"


def choose_strings(
    candidates: Strings | None = None,
    *,
    training: Strings,
    count: int,
    decorrelate: str | Sequence[str],
    balance: str | Sequence[str] | None = None,
    grammar: GrammarSource | None = None,
    max_length: int | None = None,
    separator: str | None = None,
    seed: int = 0,
) -> pd.DataFrame:
    """`count` new strings with their measures, half of them grammatical.

    The measures in `decorrelate` keep their variance, and correlate as little as can be found with each
    other and with grammaticality. Those in `balance`, by default all the rest, have about equal means in
    grammatical and ungrammatical strings. `candidates` need a `grammatical` column or a `grammar`; without
    them, strings up to `max_length` are drawn from the grammar, at the training strings' lengths by default.
    """
    apart, named = list(dict.fromkeys(split_items(decorrelate))), split_items(balance)
    if not apart or not 4 <= count <= MAX_CHOSEN:
        raise InputError(f"Name the measures to --decorrelate, and give a --count from 4 to {MAX_CHOSEN:,}.")
    if candidates is None:
        if grammar is None:
            raise InputError("Give candidate strings, or a --grammar to draw them from.")
        lengths = score(training, training, measures=["length"], separator=separator)["length"]
        longest = int(lengths.max()) if max_length is None else max_length
        pool = _candidates(
            read_string_grammar(grammar), range(min(int(lengths.min()), longest), longest + 1), seed
        )
    else:
        pool = read_strings(as_source(candidates, "test")).drop_duplicates("string")
        check_limit(len(pool), MAX_CANDIDATES, "strings", "the candidates")
    table = score(pool, training, grammar=grammar, separator=separator)
    if "grammatical" not in table:
        raise InputError("The candidates need a `grammatical` column, or a --grammar to judge them by.")
    numbers = table.select_dtypes("number").columns.drop(["grammatical", "old"])
    for name in {*apart, *named} - {*numbers}:
        raise InputError(f"{name} is not one of the measures: {listing(numbers, 20)}.")
    balanced = [name for name in named or MEASURES if name in numbers and name not in apart]
    table = table[table["old"] == 0].dropna(subset=["grammatical", *apart, *balanced])
    table = table.astype({"grammatical": int}).reset_index(drop=True)
    sizes, have = (count // 2, count - count // 2), np.bincount(table["grammatical"], minlength=2)
    if (have < sizes).any():
        raise InputError(
            f"Only {have[1]} grammatical and {have[0]} ungrammatical candidates are new and have every "
            "measure. Lower --count, or allow more with --max-length."
        )
    for name in (name for name in apart if table[name].std() < 1e-9):
        raise InputError(f"{name} does not vary over the candidates, so it cannot be told from anything.")
    values = table[["grammatical", *apart, *(name for name in balanced if table[name].std() > 1e-9)]]
    standard, rng = ((values - values.mean()) / values.std()).to_numpy(float), np.random.default_rng(seed)
    chosen = table.iloc[sorted(min(_search(standard, sizes, len(apart), rng) for _ in range(STARTS))[1])]
    logger.info(
        "The largest correlations of the measures are %s. Over all %s candidates they are %s.",
        *(_confounding(chosen, apart, balanced), f"{len(table):,}", _confounding(table, apart, balanced)),
    )
    return chosen.reset_index(drop=True)
