import itertools
import re
from collections import Counter

import pandas as pd
import pytest
from scipy import stats

from seqbayes.data.errors import InputError
from seqbayes.data.stimuli import check_strings, grammar_strings, locate, read_string_grammar
from seqbayes.data.string_grammar import StringGrammar

GRAMMAR = read_string_grammar("reber-allen")
# The same language, written out: state 2 is reached by V or MS*VR, and loops through XS*VR.
PATTERN = re.compile(r"MS*VS?|(V|MS*VR)(XS*VR)*X(R*M?|S*VS?)")
LEGAL = [
    string
    for length in range(1, 7)
    for string in map("".join, itertools.product("MRSVX", repeat=length))
    if PATTERN.fullmatch(string)
]


def test_listing_agrees_with_a_regular_expression():
    assert GRAMMAR.strings(6) == LEGAL
    assert GRAMMAR.strings(5, 4) == [string for string in LEGAL if len(string) in (4, 5)]


def test_the_published_strings_are_classified_as_published():
    published = pd.read_csv(locate("reber-allen", "test"))
    assert list(check_strings("reber-allen", "reber-allen")["grammatical"]) == list(published["grammatical"])
    assert all(map(GRAMMAR.accepts, pd.read_csv(locate("reber-allen", "training"))["string"]))


@pytest.mark.parametrize("violations", [0, 1, 2, 3])
def test_samples_are_that_far_from_the_nearest_grammatical_string(violations):
    strings = GRAMMAR.sample(25, 6, 4, violations=violations, seed=1)
    assert len(set(strings)) == 25
    assert strings == GRAMMAR.sample(25, 6, 4, violations=violations, seed=1)
    for string in strings:
        distances = [sum(map(str.__ne__, string, legal)) for legal in LEGAL if len(legal) == len(string)]
        assert min(distances) == violations


def test_sampling_is_uniform_even_where_a_string_has_two_derivations():
    arcs = (("0", "a", "1"), ("0", "a", "2"), ("0", "b", "1"), ("1", "c", "3"), ("2", "c", "3"))
    grammar = StringGrammar(arcs, "0", frozenset("3"))
    counts = Counter(grammar.sample(1, 2, seed=seed)[0] for seed in range(600))
    assert set(counts) == {"ac", "bc"}
    assert stats.binomtest(counts["ac"], 600).pvalue > 0.01


def test_a_grammar_of_tokens_from_a_file(tmp_path):
    path = tmp_path / "routes.csv"
    path.write_text(
        "from,symbol,to,to_is_accepting\nstart,Athens,a,no\na,London,end,yes\nend,London,end,yes\n"
    )
    assert list(grammar_strings(path, 3)["string"]) == ["Athens London", "Athens London London"]
    checked = check_strings(["Athens London", "London London", "Athens"], path)
    assert checked["violations"].tolist() == [0, 1, pd.NA]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("0,a,1,0\n1,b,0,0", "no state is accepting"),
        ("0,a,1,1\n0,b,1,0", "another row"),
        ("0,a,1,1\n0,b,2,0", "neither"),
    ],
)
def test_broken_grammar_files(tmp_path, rows, message):
    (path := tmp_path / "grammar.csv").write_text(f"from,symbol,to,to_is_accepting\n{rows}\n")
    with pytest.raises(InputError, match=message):
        read_string_grammar(path)


def test_impossible_requests_are_refused():
    with pytest.raises(InputError, match="limit"):
        GRAMMAR.strings(100)
    with pytest.raises(InputError, match="only"):
        GRAMMAR.sample(50, 3)
    with pytest.raises(InputError, match="found only"):
        GRAMMAR.sample(50, 2, violations=1)
    with pytest.raises(InputError, match="none of the grammar's symbols"):
        check_strings(["msv"], GRAMMAR)
