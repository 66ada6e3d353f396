"""String measures against the paper's worked example and a naive implementation of their definitions."""

import subprocess
import sys
from collections import Counter
from functools import cache
from math import log2

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import entropy

from seqbayes.data.errors import InputError
from seqbayes.models.scores import score
from seqbayes.models.string_measures import MEASURES
from seqbayes.models.training_sets import predict_accuracy, sample_training_sets

PAPER = ["MSSV", "MSSSSX", "MSVRV"]


def naive_fragments(string, training):
    """Each forward fragment's S, or None if it is unseen."""
    for size in range(len(string) + 1):
        following = Counter(other[size : size + 1] for other in training if other.startswith(string[:size]))
        yield entropy(list(following.values()), base=2) if following else None


@cache
def levenshtein(a, b):
    if not a or not b:
        return len(a + b)
    return min(
        levenshtein(a[1:], b) + 1, levenshtein(a, b[1:]) + 1, levenshtein(a[1:], b[1:]) + (a[0] != b[0])
    )


def naive(string, training):
    unseen = log2(len(set(string).union(*training)) + 1)
    both = [list(naive_fragments(string[::way], [other[::way] for other in training])) for way in (1, -1)]
    forward, backward = (np.mean([unseen if s is None else s for s in values]) for values in both)
    pieces = [string[i:j] for i in range(len(string)) for j in (i + 2, i + 3) if j <= len(string)]
    chunks = [sum(t.startswith(piece, i) for t in training for i in range(len(t))) for piece in pieces]
    sizes = [size for size in (2, 3) if size <= len(string)]
    anchors = [sum(t.startswith(string[:size]) for t in training) for size in sizes]
    anchors += [sum(t.endswith(string[-size:]) for t in training) for size in sizes]
    chunks, anchors = pd.Series(chunks, dtype=float), pd.Series(anchors, dtype=float)
    return {
        "s_forward": forward,
        "s_backward": backward,
        "s_average": (forward + backward) / 2,
        "chunk_strength": chunks.mean(),
        "anchor_strength": anchors.mean(),
        "chunk_novelty": (chunks == 0).mean(),
        "anchor_novelty": (anchors == 0).mean(),
        "edit_distance": min((levenshtein(string, t) for t in training), default=len(string)),
        "similarity": max(
            (1 - levenshtein(string, t) / max(len(string), len(t)) for t in training), default=0
        ),
        "length": len(string),
        "old": string in training,
        "unseen_share": np.mean([s is None for values in both for s in values]),
    }


def assert_naive(scores, histories):
    expected = pd.DataFrame(map(naive, scores["string"], histories))
    np.testing.assert_allclose(scores[list(MEASURES)], expected[list(MEASURES)].astype(float), atol=1e-12)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    st.lists(st.text("MSVQ", min_size=1, max_size=6), min_size=1, max_size=6),
    st.lists(st.text("MSV", min_size=1, max_size=6), max_size=6),
    st.booleans(),
)
def test_agrees_with_the_naive_definitions(test, training, online):
    test, training = [*test, "MS"], [*training, "SM"]
    scores = score(test, training, online=online)
    assert list(scores["string"]) == test
    assert_naive(scores, [training + test[: row * online] for row in range(len(test))])


def test_the_papers_worked_example():
    fragments = score(["MSV"], PAPER, fragments=True).set_index("fragment")["s"]
    assert list(fragments[["^", "^M", "^MS", "$"]]) == pytest.approx([0, 0, 0.918, 0.918], abs=5e-4)
    scores = score(["MSV"], PAPER).iloc[0]
    assert [scores["s_forward"], scores["s_backward"]] == pytest.approx([0.2296, 1.1258], abs=5e-5)
    assert fragments.mean() == pytest.approx(scores["s_average"])


@pytest.mark.parametrize(("size", "expected"), [(None, 7), (5, 5)])
def test_an_unseen_fragment(size, expected):
    row = score(["QM"], PAPER, fragments=True, alphabet_size=size).set_index("fragment").loc["^Q"]
    assert (row["seen"], row["s"]) == (0, pytest.approx(log2(expected)))


def test_tokens_score_like_letters():
    cities = dict(zip("MSVXR", ["Athens", "New York", "Berlin", "Oslo", "Rome"], strict=True))
    test, training = ([" - ".join(map(cities.get, s)) for s in strings] for strings in (["MSV", "XR"], PAPER))
    letters = score(["MSV", "XR"], PAPER).drop(columns="string")
    pd.testing.assert_frame_equal(score(test, training, separator="-").drop(columns="string"), letters)
    spaced = score(["M  S V", "X R"], [" ".join(string) for string in PAPER])
    pd.testing.assert_frame_equal(spaced.drop(columns="string"), letters)
    with pytest.raises(InputError, match="--separator"):
        score(test, training)


@pytest.mark.parametrize("online", [False, True])
def test_each_group_has_its_own_list_or_none(online):
    test = pd.DataFrame(
        {"participant": list("123123"), "group": list("abcabc"), "string": ["MSV"] * 3 + ["MS"] * 3}
    )
    training = pd.DataFrame({"group": list("aab"), "string": PAPER})
    with pytest.raises(InputError, match=r"group c.*--untrained"):
        score(test, training)
    lists = [PAPER[:2], PAPER[2:], []]
    histories = lists + [own + ["MSV"] * online for own in lists]
    assert_naive(score(test.set_axis([5, 5, 3, 2, 1, 0]), training, untrained=True, online=online), histories)


def test_lists_for_each_participant_are_never_pooled():
    with pytest.raises(InputError, match="no participant"):
        score(["MSV"], pd.DataFrame({"participant": list("aab"), "string": PAPER}))


@pytest.mark.parametrize(("string", "symbols"), [("msv", "msv"), ("ABC", "ABC"), ("MSv", "MSv")])
def test_another_alphabet_needs_a_mapping(string, symbols):
    with pytest.raises(InputError, match="--map"):
        score([string], PAPER)
    assert_naive(
        score([string], PAPER, mapping=dict(zip(symbols, "MSV", strict=True))).assign(string="MSV"), [PAPER]
    )


def test_added_measures_and_grammaticality():
    test = pd.DataFrame({"string": ["MSV", "MMSV"], "similarity": ["high", "low"]})
    extra = {"shorter": lambda string, training: sum(len(other) <= len(string) for other in training)}
    scores = score(test, PAPER, extra=extra, grammar="reber-allen", online=True)
    assert scores[["shorter", "grammatical", "similarity_given"]].to_numpy().tolist() == [
        [0, 1, "high"],
        [2, 0, "low"],
    ]


def test_scoring_loads_no_sampler():
    code = "import sys, seqbayes.models.scores; sys.exit(bool({'pymc', 'jax', 'torch'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_information_and_accuracy_of_a_small_set():
    test = pd.DataFrame({"string": ["AB", "BA"], "grammatical": [1, 0]})
    training = pd.DataFrame({"set": [1, 1, 2, 2], "string": ["AB", "AB", "AB", "BA"]})
    table = predict_accuracy(test, training, set={"w_forward": -2, "w_backward": 0})
    # Set 1 makes all 6 of its fragments certain; set 2 has 10, of which the two empty ones keep a bit.
    assert list(table["information"]) == pytest.approx([6 * log2(3), 10 * log2(3) - 2])
    assert list(table["auc"]) == [1, 0.5]
    assert list(table["accuracy"]) == pytest.approx([1 / (1 + np.exp(-2 / 3 * log2(3))), 0.5])


def test_sets_of_one_size_that_carry_more_predict_better():
    sets = sample_training_sets("reber-allen", 20, 12, 9, exclude="reber-allen")
    table = predict_accuracy("reber-allen", sets)
    assert set(table["size"]) == {20}
    assert (table["distinct"].iloc[0], table["distinct"].iloc[-1]) == (1, 20)
    assert not score("reber-allen", sets[["string"]])["old"].any()
    assert table["information"].corr(table["accuracy"]) > 0.7
