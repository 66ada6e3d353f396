import numpy as np
import pandas as pd
import pytest

from seqbayes.data.errors import InputError
from seqbayes.data.export import write_csv
from seqbayes.data.responses import read_responses
from seqbayes.data.study import read_study

NAN = np.nan


def log(n=60, **columns):
    rng = np.random.default_rng(0)
    target = rng.integers(4, size=n)
    table = {"participant": "p1", "trial": range(n), "target": target, "response": target}
    frame = pd.DataFrame(table | {"rt_ms": rng.uniform(300, 700, n).round()} | columns)
    return frame.dropna(axis=1, how="all")


def raw_export():
    """Fixation, stimulus and retry rows, as jsPsych logs them."""
    rows = [{"phase": "practice", "kind": "stimulus", "position": 1, "key": "d", "time": 0.9}]
    for trial, (position, key, time) in enumerate(
        [
            (0, "s", 0.41),
            (1, "S", 0.52),
            (2, "f", 0.05),
            (1, "q", 0.6),
            (0, None, None),
            (2, "f", 3.2),
            (1, "d", 0.3),
        ]
    ):
        shared = {"phase": "main", "number": trial, "position": position, "odd": trial % 2, "group": "=x"}
        rows.append(shared | {"kind": "fixation"})
        rows.append(shared | {"kind": "stimulus", "key": key, "time": time})
        if trial == 1:
            rows.append(shared | {"kind": "retry", "key": "d", "time": 0.2})
    return pd.DataFrame(rows).assign(subject_id="s1", age=33)


RAW_OPTIONS = {
    "column": {"target": "position", "response": "key", "rt": "time", "trial": "number"},
    "where": ["phase=main", "kind=stimulus", "time<=3"],
    "rt_unit": "s",
    "keys": "s,d,f",
    "deadline": 2000,
    "holdout": "odd",
    "keep": ["group"],
}


def test_raw_export():
    trials = read_responses(raw_export(), **RAW_OPTIONS)
    assert trials["response"].fillna("").tolist() == ["0", "0", "2", "other", "", "2", "1"]
    np.testing.assert_array_equal(trials["rt_ms"], [410, 520, 50, 600, NAN, 3200, 300])
    assert trials["left_out"].tolist() == [
        "",
        "",
        "an anticipation, under 80 ms",
        "",
        "",
        "filtered out by time<=3",
        "",
    ]
    assert trials["timed_out"].tolist() == [False] * 4 + [True, False, False]
    assert trials["heldout"].tolist() == [False, True] * 3 + [False]
    assert set(trials["run"]) == {0} and "age" not in trials and set(trials["group"]) == {"=x"}
    assert trials.attrs["window_ms"] == (80, 3000)
    assert "Dropped 9 rows: not a trial." in trials.attrs["notes"]


@pytest.mark.parametrize("grammar", [None, "learned"])
def test_own_output_reads_back_the_same(tmp_path, grammar):
    def read(data):
        return (
            read_study(data, grammar, **RAW_OPTIONS).trials
            if grammar
            else read_responses(data, **RAW_OPTIONS)
        )

    trials = read(raw_export())
    write_csv(trials, tmp_path / "trials.csv")
    for source in (trials, tmp_path / "trials.csv"):
        again = read(source)
        pd.testing.assert_frame_equal(again, trials, check_exact=True)
        assert again.attrs["window_ms"] == trials.attrs["window_ms"]


def test_runs_end_at_participants_blocks_and_gaps():
    data = log(
        8, participant=list("aaaaaabb"), block=[1, 1, 1, 1, 2, 2, 2, 2], trial=[1, 2, 4, 5, 6, 7, 8, 9]
    )
    assert read_responses(data[::-1])["run"].tolist() == [0, 0, 1, 1, 2, 2, 3, 3]


def test_named_blocks_keep_their_order():
    data = log(4, block=["training", "training", "test", "test"], trial=[1, 2, 1, 2])
    assert read_responses(data)["block"].tolist() == data["block"].tolist()


@pytest.mark.parametrize(
    ("where", "kept"),
    [
        ("trial>=4", [4, 5]),
        ("trial!=0,1,2", [3, 4, 5]),
        ("Side = LEFT", [0, 2, 4]),
        ("correct=true", [0, 1, 2, 3, 4]),
        (["rt_s>0.31", "rt_ms<350"], [2, 3, 4]),
    ],
)
def test_filtered_trials_stay_as_context(where, kept):
    data = log(
        6,
        side=["left", "right"] * 3,
        rt_ms=range(300, 360, 10),
        target=[0, 1] * 3,
        response=[0, 1, 0, 1, 0, 0],
    )
    trials = read_responses(data, where=where)
    assert trials["trial"][trials["left_out"] == ""].tolist() == kept
    assert trials["run"].tolist() == [0] * 6


def test_first_row_of_a_trial_counts_even_if_a_filter_prefers_the_second():
    data = log(4, trial=[1, 2, 2, 3], target=[0, 1, 1, 0], response=[0, 0, 1, 0])
    trials = read_responses(data, where="correct=1")
    assert trials["left_out"].tolist() == ["", "filtered out by correct=1", ""]
    assert any("further row" in note and "row 3" in note for note in trials.attrs["notes"])


def test_deadlines():
    data = log(5, target=[0, 1, 0, 1, 0], response=[0, None, 0, None, None], rt_ms=[400, NAN, 650, 600, -1])
    trials = read_responses(data.assign(limit_s=[0.5, 0.5, 0.5, 0.6, 0.7]), deadline="limit_s")
    assert trials["timed_out"].tolist() == [False, True, False, True, True]
    assert trials["deadline_ms"].tolist() == [500, 500, 500, 600, 700]
    assert trials["rt_ms"][2] == 650 and set(trials["left_out"]) == {""}
    assert (
        read_responses(data)["left_out"].str.contains("--deadline").tolist() == trials["timed_out"].tolist()
    )


def test_only_correctness_recorded():
    trials = read_responses(log(3, target=list("aba"), response=None, correct=["Y", "n", " y"]))
    assert trials["correct"].tolist() == [True, False, True]
    assert trials["response"].fillna("").tolist() == ["a", "", "a"]


def test_steps():
    data = log(4, response=None, rt_ms=None, onset_steps=[5, 7, NAN, 90], arrival_steps=[5, 12, NAN, NAN])
    trials = read_responses(data)
    assert trials["correct"].tolist() == [True, False, pd.NA, False]
    assert trials["timed_out"].tolist() == [False, False, True, False]
    assert set(trials["left_out"]) == {""} and "rt_ms" not in trials


def test_number_keys_do_not_remap_targets():
    data = log(response=log()["target"] + 1)
    trials = read_responses(data, keys={1: 0, 2: 1, 3: 2, 4: 3})
    assert trials["correct"].all() and trials["target"].astype(int).equals(data["target"])


def test_psychopy_lists():
    data = log(
        2, target=["S", "d"], response=["['s', 'd']", "['s']"], rt_ms=None, rt_s=["[0.4, 0.9]", "[0.5]"]
    )
    trials = read_responses(data)
    assert trials["rt_ms"].tolist() == [400, 500] and trials["correct"].tolist() == [True, False]


def test_frequent_anticipations_stop_unless_filtered_on_purpose():
    data = log(rt_ms=log()["rt_ms"].mask(np.arange(60) >= 45, -20))
    with pytest.raises(InputError, match=r"25% .* the learning itself"):
        read_responses(data)
    assert (read_responses(data, where="rt_ms>=80")["left_out"] != "").sum() == 15


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (log().rename(columns={"rt_ms": "rt"}), {}, "no unit. Give --rt-unit"),
        (log(), {"rt_unit": "s"}, "contradicts"),
        (log(dose=[*range(59), "#DIV/0!"]), {"keep": ["dose"]}, "row 60: dose '#DIV/0!' is not a number"),
        (log().rename(columns={"participant": "PP"}), {}, "--column participant=PP"),
        (log(rt_ms=log()["rt_ms"] / 1000), {}, "median time"),
        (log().rename(columns={"rt_ms": "rt_s"}), {}, "median time"),
        (log(rt_ms=log()["rt_ms"].round(-2)), {}, "rounded to 100 ms"),
        (log(), {"deadline": 1.5}, "milliseconds"),
        (log(response=log()["target"] + 1), {}, "--keys"),
        (log(response=log()["target"].map(dict(enumerate("sdfj")))), {}, "--keys"),
        (log(trial=list(range(20)) * 3), {}, "--column block=NAME"),
        (pd.concat([log(), log(rt_ms=500)]), {}, "comes again"),
        (log(trial=None).sort_values("rt_ms"), {}, "sorted by time"),
        (log(trial=None).sort_values("target", kind="stable"), {}, "sorted by target"),
        (log(), {"where": "participant=p2"}, "no row has participant=p2. The column holds p1"),
        (log(), {"where": "phase=main"}, "no column 'phase'"),
        (log(), {"where": "rt_ms>fast"}, "not a number"),
        (log(), {"column": {"latency": "rt_ms"}}, "no role 'latency'"),
        (log(fold=2), {"holdout": "fold"}, "0 and 1"),
        (log(rt_ms=None, onset_steps=101), {}, "from 1 to 100"),
    ],
)
def test_refusals(data, options, message):
    with pytest.raises(InputError, match=message):
        read_responses(data, **options)
