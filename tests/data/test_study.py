from itertools import pairwise, product

import numpy as np
import pandas as pd
import pytest

from seqbayes.data.chains import all_histories, chain_grammar
from seqbayes.data.errors import InputError
from seqbayes.data.grammar_files import read_grammar, read_grammars
from seqbayes.data.grammar_toml import parse_toml
from seqbayes.data.study import read_study

HIDDEN = """
start = { a1 = 0.7, a2 = 0.2, b = 0.1 }
[states]
a1 = { emits = "a", next = { a1 = 0.6, a2 = 0.3, b = 0.1 } }
a2 = { emits = "a", next = { a1 = 0.2, b = 0.8 } }
b = { next = { a1 = 0.5, a2 = 0.4, b = 0.1 } }
"""


def log(targets, **columns):
    table = {"participant": "p1", "trial": range(len(targets)), "target": list(targets), "rt_ms": 400}
    return pd.DataFrame(table | columns)


def random_chain(seed, order=1, locations=4, spread=0.5):
    rng = np.random.default_rng(seed)
    rows = {history: rng.dirichlet([spread] * locations) for history in all_histories(locations, order)}
    return chain_grammar([str(index) for index in range(locations)], rows, "test")


def cycle(step, p=0.85):
    rows = {(at,): np.roll([p, *[(1 - p) / 3] * 3], at + step) for at in range(4)}
    return chain_grammar(list("0123"), rows, "test")


def targets(grammar, n, seed=0):
    return grammar.emits[grammar.sample(1, n, np.random.default_rng(seed))[0]]


def test_context_equals_enumeration():
    grammar, shown = parse_toml(HIDDEN, "hidden"), [0, 0, 1, 0, 0, 0]
    context = read_study(log(["ab"[index] for index in shown]), grammar).context
    for seen in range(1, len(shown)):
        exact = np.zeros(3)
        for path in product(range(3), repeat=seen):
            if grammar.emits[list(path)].tolist() == shown[:seen]:
                moves = [grammar.transition[pair] for pair in pairwise(path)]
                exact[path[-1]] += grammar.start[path[0]] * np.prod(moves)
        np.testing.assert_allclose(context[seen], exact / exact.sum(), atol=1e-6)


def test_left_out_trials_give_context():
    data = log(
        "adbfcg", response=list("a?bfcg"), trial=[1, 2, 3, 4, 6, 7], rt_ms=[400, 400, 5000, 400, 400, 400]
    )
    study = read_study(data, "cho-lewis", where="rt_ms<3000")
    reasons = ["no context", "a key outside the task", "filtered out by rt_ms<3000", "", "no context", ""]
    assert study.trials["left_out"].tolist() == reasons
    assert study.trials["response_index"].tolist() == [0, -1, 1, 5, 2, 6]
    np.testing.assert_array_equal(study.context[[1, 2, 3, 5]], np.eye(7)[[0, 3, 1, 2]])


@pytest.mark.parametrize("shown", ["ADbg", [0, 3, 1, 6], [1, 4, 2, 7]])
def test_codings_of_locations(shown):
    assert read_study(log(shown), "cho-lewis").trials["target_index"].tolist() == [0, 3, 1, 6]


@pytest.mark.parametrize(
    ("shown", "message"),
    [
        ([1, 5, 2, 6], "from 0 or from 1"),
        ("adbx", "row 4: target 'x' is not one of"),
        ("adbdaf", "row 4: target 'd' cannot follow 'b'"),
    ],
)
def test_targets_that_do_not_fit(shown, message):
    with pytest.raises(InputError, match=message):
        read_study(log(shown), "cho-lewis")


def test_forced_filter_restarts_from_the_latest_targets():
    rows = [("00", 1), ("01", 1), ("11", 0), ("10", 0)]
    grammar = read_grammar(pd.DataFrame(rows, columns=["from", "to"]).assign(p=1))
    study = read_study(log("0001011"), grammar, force_grammar=True)
    assert [grammar.states[at] for at in study.context[2:].argmax(axis=1)] == [
        "0 0",
        "0 0",
        "0 1",
        "1 0",
        "0 1",
    ]
    assert (study.context[2:].max(axis=1) == 1).all()
    assert (study.trials["left_out"] == "no context").sum() == 2


def test_transposed_grammar_is_caught():
    data = log(targets(cycle(1), 100))
    with pytest.raises(InputError, match="transpose"):
        read_study(data, cycle(-1))
    assert read_study(data, cycle(-1), force_grammar=True).kind == "given"


def test_practice_need_not_follow_the_grammar():
    data = log("ggxadbf", block=[0, 0, 0, 1, 1, 1, 1])
    assert read_study(data, "cho-lewis", where="block=1").trials["target"].tolist() == list("ggadbf")


def test_keyed_grammars_and_their_file(tmp_path):
    rows = [
        (group, *pair, p)
        for group, stay in (("x", 0.1), ("y", 0.8), ("z", 0.5))
        for pair, p in zip(["aa", "ab", "ba"], [stay, 1 - stay, 1], strict=True)
    ]
    table = pd.DataFrame(rows, columns=["Group", "from", "to", "p"])
    data = pd.concat([log("aba", group="y"), log("aab", group="x", participant="p2")])
    study = read_study(data, table)
    assert [study.grammars[at].transition[0, 0] for at in study.trials["grammar_index"]] == [0.8] * 3 + [
        0.1
    ] * 3
    name, text = study.grammar_file()
    (tmp_path / name).write_text(text)
    assert set(read_grammars(tmp_path / name).grammars) == {("x",), ("y",)}
    with pytest.raises(InputError, match="nothing for group 'w'"):
        read_study(data.replace("x", "w"), table)
    with pytest.raises(InputError, match="no column 'group'"):
        read_study(data.drop(columns="group"), table)


def test_empirical_frequencies_do_not_cross_runs():
    study = read_study(log("aabab" + "bb", block=[1] * 5 + [2] * 2), "empirical")
    np.testing.assert_allclose(study.grammars[0].transition, [[1 / 3, 2 / 3], [1 / 2, 1 / 2]])


def test_empirical_accepts_first_order_chains_with_rare_transitions():
    people = [
        log(
            targets(random_chain(seed, locations=6, spread=0.3), 400, seed),
            participant=seed,
            block=np.arange(400) // 40,
        )
        for seed in range(40)
    ]
    assert len(read_study(people, "empirical").grammars) == 40


def test_empirical_names_the_order():
    data = log(targets(random_chain(1, order=2), 600), block=np.arange(600) // 100)
    with pytest.raises(InputError, match="--order 2"):
        read_study(data, "empirical")
    assert read_study(data, "empirical", order=2).grammars[0].order == 2


def test_empirical_names_the_split():
    data = log([*targets(cycle(1), 500), *targets(cycle(1, 0.25), 100)], block=np.arange(600) // 100)
    with pytest.raises(InputError, match="--split block"):
        read_study(data, "empirical")
    assert len(read_study(data.assign(random=data["block"] == 5), "empirical", split="random").grammars) == 2
    assert read_study(data, "empirical", where="block<5").grammars[0].transition[0, 1] > 0.75


def test_learned_state_is_the_history_in_base_k():
    study = read_study(log(["up", "left", "down", "up"]), "learned", order=2, locations="left,up,down")
    assert study.grammars[0].symbols == ("left", "up", "down")
    assert study.context[2:].argmax(axis=1).tolist() == [1 * 3 + 0, 0 * 3 + 2]
    np.testing.assert_allclose(study.grammars[0].prediction, 1 / 3)


def test_p_target_needs_neither_targets_nor_order():
    data = pd.DataFrame(
        {"cue": ["p95", "p05", "valid"] * 8, "rt_ms": range(200, 224), "correct": [1, 0, 1] * 8}
    )
    study = read_study(data, None, column={"p_target": "cue"}, p_values="valid=0.8", locations=4)
    assert study.trials["p_target"][:3].tolist() == [0.95, 0.05, 0.8]
    assert study.trials["response_index"][:3].tolist() == [0, -1, 0]
    assert set(study.trials["left_out"]) == {""} and not study.ordered and len(study.grammars[0].symbols) == 4
    pd.testing.assert_frame_equal(read_study(study.trials, None).trials, study.trials)
