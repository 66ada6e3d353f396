"""Choosing test strings, and the grammar that changes each measure alone."""

import io
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import seqbayes
from seqbayes.cli import main

RIVALS = ["s_average", "chunk_strength"]


def test_chosen_strings_pull_the_measures_apart(capsys):
    options = ["--grammar", "reber-allen", "--training", "reber-allen", "--max-length", "9", "--count", "40"]
    main(["strings", "choose", *options, "--decorrelate", ",".join(RIVALS), "--balance", "length,similarity"])
    strings = pd.read_csv(io.StringIO(capsys.readouterr().out))["string"].tolist()
    chosen = seqbayes.score(strings, "reber-allen", grammar="reber-allen")
    assert len(set(strings)) == 40 and chosen["grammatical"].sum() == 20 and not chosen["old"].any()
    published = seqbayes.score("reber-allen", "reber-allen")
    assert abs(published[RIVALS].corr().iloc[0, 1]) > 0.6
    assert abs(chosen[RIVALS].corr().iloc[0, 1]) < 0.1
    assert chosen[[*RIVALS, "length", "similarity"]].corrwith(chosen["grammatical"]).abs().max() < 0.2
    assert (chosen[RIVALS].std() > 0.5 * published[RIVALS].std()).all()


def test_the_choice_is_among_the_best_by_enumeration():
    rng = np.random.default_rng(0)
    own = rng.normal(size=(12, 2)) @ [[1, 0.8], [0, 0.6]]
    pool = pd.DataFrame({"string": [f"MV{'X' * n}" for n in range(12)], "grammatical": [0, 1] * 6})
    pool[["x", "y"]] = own

    def confounding(rows):
        return (np.triu(np.corrcoef(pool.loc[list(rows), ["grammatical", "x", "y"]].T), 1) ** 2).sum()

    every = [
        confounding(a + b) for a in combinations(range(0, 12, 2), 3) for b in combinations(range(1, 12, 2), 3)
    ]
    chosen = seqbayes.choose_strings(pool, training=["MVS"], count=6, decorrelate="x,y", balance="x")
    assert confounding(np.flatnonzero(pool["string"].isin(chosen["string"]))) <= np.quantile(every, 0.03)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"count": 60}, "Only"),
        ({"decorrelate": "s_avg"}, "not one of"),
        ({"candidates": ["MV"] * 9}, "grammatical"),
    ],
)
def test_an_impossible_choice_is_refused(options, message):
    usual = {"candidates": "reber-allen", "training": "reber-allen", "count": 10, "decorrelate": RIVALS}
    with pytest.raises(seqbayes.InputError, match=message):
        seqbayes.choose_strings(**usual | options)


def test_the_factorial_grammar_changes_one_measure_at_a_time():
    table = seqbayes.grammar_table("factorial").query("target == 'f'").set_index("from")
    measures = table[["surprisal", "entropy", "entropy_reduction"]]
    changes = (measures.loc[["c", "a", "d"]] - measures.loc["b"]).to_numpy()
    assert changes == pytest.approx(np.diag([-np.log2(3), 0.75 * np.log2(3), 0.75 * np.log2(3)]))
