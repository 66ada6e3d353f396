from dataclasses import fields

import numpy as np
import pandas as pd
import pytest

from seqbayes.data.errors import InputError
from seqbayes.data.grammar_files import read_grammar, read_grammars
from seqbayes.data.grammar_toml import parse_toml
from seqbayes.data.information import grammar_table

LOOP = """
start = { s = 1 }
[states]
s = { emits = "a", next = { s = 0.5, e = 0.5 } }
e = { emits = "b", end = true }
"""


def chain(*rows):
    return pd.DataFrame([row.split(",") for row in rows], columns=["from", "to", "p"])


def test_cho_lewis_layout():
    grammar = read_grammar("cho-lewis")
    assert grammar.symbols == tuple("abcdefg") and grammar.centre
    np.testing.assert_allclose(grammar.angles * 7 / (2 * np.pi), [6, 0, 1, 2, 3, 4, 5])
    assert grammar.classes.tolist() == [0, 0, 0, 1, 1, 1, 1]
    np.testing.assert_allclose(grammar.transition[3:], np.tile([1 / 3] * 3 + [0] * 4, (4, 1)))


def test_cho_lewis_table_2():
    nats = grammar_table("cho-lewis").set_index(["from", "to"])[["surprisal", "entropy"]] * np.log(2)
    printed = {"ad": (1.386, 1.386), "af": (1.386, 1.386), "bf": (1.386, 0.562), "bg": (0.288, 0.562)}
    printed |= {"cf": (0.288, 0.562), "cg": (1.386, 0.562)}
    for pair, values in printed.items():
        np.testing.assert_allclose(nats.loc[tuple(pair)], values, atol=5e-4)


def test_entropy_reduction():
    # A sentence's length is geometric with p = 1/2, which is 2 bits; only its end removes them.
    table = grammar_table(parse_toml(LOOP, "loop"))
    np.testing.assert_allclose(table["entropy_reduction"], [0, 2, 0], atol=1e-12)
    # Over two targets, a leaves 1.5 bits and b leaves 1.
    table = grammar_table(chain("a,a,0.5", "a,b,0.5", "b,a,1"), horizon=2)
    np.testing.assert_allclose(table["entropy_reduction"], [0, 0.5, 0])


def test_chain_has_natural_order_and_stationary_start():
    grammar = read_grammar(chain("10,2,1", "2,10,1/3", "2,2,67%", "9,2,1"))
    assert grammar.symbols == ("2", "9", "10") and not grammar.centre
    np.testing.assert_allclose(grammar.start, [0.75, 0, 0.25], atol=1e-3)
    np.testing.assert_allclose(grammar.transition.sum(axis=1), 1)


@pytest.mark.parametrize("separator", ["", " ", ">", " -> ", "-"])
def test_several_symbols_in_from(separator):
    rows = [
        f"{separator.join(history)},{after},1"
        for history, after in zip(["aa", "ab", "bb", "ba"], "bbaa", strict=True)
    ]
    grammar = read_grammar(chain(*rows))
    path = grammar.emits[grammar.sample(1, 8, np.random.default_rng(0))[0]]
    assert grammar.order == 2 and "".join("ab"[index] for index in path) in "aabb" * 3


def test_longest_history_counts():
    grammar = read_grammar(chain("a,a,0.5", "a,b,0.5", "b,a,1", "a b a,a,1"))
    state = grammar.states.index("a")
    for symbol in (1, 0):
        state = (grammar.transition[state] * (grammar.emits == symbol)).argmax()
    assert grammar.prediction[state].tolist() == [1, 0]


def test_key_columns_are_told_from_other_columns():
    one = chain("a,a,0.25", "a,b,0.75", "b,a,1").assign(count=[1, 3, 3], note=["", "rare", ""])
    table = pd.concat([one.assign(participant="007"), one.assign(participant="7", p=[0.5, 0.5, 1])])
    keyed = read_grammars(table)
    assert keyed.keys == ("participant",)
    assert {key: grammar.transition[0, 0] for key, grammar in keyed.grammars.items()} == {
        ("007",): 0.25,
        ("7",): 0.5,
    }
    with pytest.raises(InputError, match="2 grammars"):
        read_grammar(table)


@pytest.mark.parametrize(
    "source", ["cho-lewis", chain("a,a,0.1", "a,b,0.9", "b,a,1", "ba,b,1").assign(block=1)]
)
def test_grammar_survives_its_file(tmp_path, source):
    name, text = read_grammars(source).as_file()
    (tmp_path / name).write_text(text)
    before, after = read_grammar(source), read_grammar(tmp_path / name)
    for field in fields(before):
        np.testing.assert_array_equal(getattr(after, field.name), getattr(before, field.name))


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (["a,b,1", "b,a,0.5", "b,b,0.4"], "row 2: the probabilities from 'b' sum to 0.9"),
        (["a,a,0.2", "b,a,0.8", "a,b,0.1", "b,b,0.9"], "swapped"),
        (["a,b,1", "b,a,-1"], "not a probability"),
        (["a,b,1", "b,a,0.5", "b,a,0.5"], "row 3: to 'a' is listed twice"),
        (["a,b,1", "b,c,1"], "'c' can occur"),
        (["a,a,1"], "at least 2"),
        ([f"{n},{(n + 1) % 17},1" for n in range(17)], "limit is 16"),
    ],
)
def test_bad_chains(rows, message):
    with pytest.raises(InputError, match=message):
        read_grammar(chain(*rows))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (LOOP.replace("e = 0.5", "x = 0.5"), "state 's': 'x' is not one of s, e"),
        (LOOP.replace("e = 0.5", "e = 0.3"), "sum to 0.8"),
        (LOOP.replace("end = true", "ends = true"), "unknown setting 'ends'"),
        ("angles = [0, 90]" + LOOP, "degrees"),
        ("degrees = { a = 0, b = 360 }" + LOOP, "same angle"),
        ('classes = [["a"]]' + LOOP, "each of a, b once"),
        ('centre = "no"' + LOOP, "centre cannot be"),
        ("format = 2" + LOOP, "newer"),
        ("[states]\n" + "".join(f"s{n} = {{}}\n" for n in range(1025)), "limit is 1,024"),
    ],
)
def test_bad_toml(text, message):
    with pytest.raises(InputError, match=message):
        parse_toml(text, "grammar.toml")
