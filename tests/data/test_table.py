import gzip
import io
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from seqbayes.data import limits
from seqbayes.data.errors import InputError
from seqbayes.data.export import write_bytes, write_csv
from seqbayes.data.judgements import read_strings
from seqbayes.data.responses import read_responses

CLEAN = """participant,block,trial,target,response,rt_ms
007,1,1,0,0,512.5
007,1,2,1,0,1234
007,1,3,2,,
7,1,1,1,1,845
7,1,2,2,2,430.25
"""
HEADER, _, BODY = CLEAN.partition("\n")
REWRITTEN = {
    "semicolons": CLEAN.replace(",", ";").replace(".", ","),
    "thousands points": CLEAN.replace(",", ";").replace(".", ",").replace("1234", "1.234"),
    "thousands commas": CLEAN.replace("1234", '"1,234"'),
    "tabs": CLEAN.replace(",", "\t"),
    "byte-order mark": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "empty rows": CLEAN.replace("\n", "\n\n,,,,,\n"),
    "title": "Study 2, pilot; by trial\n\n" + CLEAN,
    "header case": " Participant , BLOCK,Trial,Target,Response,RT (ms)\n" + BODY,
    "trailing comma": CLEAN.replace("\n", ",\n"),
    "spaces": CLEAN.replace(",", " , "),
    "R": "".join(
        ",".join(
            f'"{cell}"' if cell or not number else "NA" for cell in [str(number or ""), *line.split(",")]
        )
        + "\n"
        for number, line in enumerate(CLEAN.splitlines())
    ),
    "floats for integers": CLEAN.replace(",1,1,", ",1.0,1.0,").replace(",2,2,430", ",2.0,2,430"),
    "joined files": CLEAN.replace("\n7,1,1", f"\n{HEADER}\n7,1,1"),
    "sorted": "\n".join([HEADER, *sorted(BODY.splitlines(), key=lambda line: line[::-1])]),
    "units in cells": CLEAN.replace("845", "845 ms"),
}


def read(tmp_path, text, name="log.csv"):
    (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_responses(tmp_path / name)


def test_clean_file(tmp_path):
    trials = read(tmp_path, CLEAN)
    assert trials["participant"].tolist() == ["007"] * 3 + ["7"] * 2
    np.testing.assert_array_equal(trials["rt_ms"], [512.5, 1234, np.nan, 845, 430.25])
    assert trials["correct"].tolist() == [True, False, pd.NA, True, True]


@pytest.mark.parametrize("form", REWRITTEN)
def test_rewritten_file_reads_as_the_clean_one(tmp_path, form):
    pd.testing.assert_frame_equal(read(tmp_path, REWRITTEN[form]), read(tmp_path, CLEAN))


def test_every_format_gives_the_same_table(tmp_path):
    frame = pd.read_csv(io.StringIO(CLEAN), dtype={"participant": str})
    frame.to_excel(tmp_path / "log.xlsx", index=False, startrow=2)
    frame.to_parquet(tmp_path / "log.parquet")
    frame.to_json(tmp_path / "log.json", orient="records")
    (tmp_path / "log.csv.gz").write_bytes(gzip.compress(CLEAN.encode()))
    files = list(tmp_path.iterdir())
    for source in (*files, frame.set_axis([9, 9, 3, 2, 1]), frame.set_index(["participant", "trial"])):
        pd.testing.assert_frame_equal(read_responses(source), read(tmp_path, CLEAN))


def test_folder_takes_participants_from_file_names(tmp_path):
    for name in ("p10", "p2"):
        rows = [{"trial_type": "welcome", "rt": 9000}, *({"target": t, "rt": 400 + t} for t in (0, 1))]
        (tmp_path / f"{name}.json").write_text(json.dumps(rows))
    (tmp_path / "p3.csv").touch()
    trials = read_responses(tmp_path, rt_unit="ms")
    assert trials["participant"].tolist() == ["p2", "p2", "p10", "p10"]
    assert any("empty" in note and "p3.csv" in note for note in trials.attrs["notes"])
    files = sorted(tmp_path.iterdir())
    pd.testing.assert_frame_equal(read_responses(files[::-1], rt_unit="ms"), trials)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("845", "fast"), r"log.csv, row 5: rt_ms 'fast' is not a number"),
        ("Title\n\n" + CLEAN.replace("845", "fast"), "row 7"),
        (CLEAN.replace("512.5", "512,5"), "row 2: more cells"),
        (CLEAN.replace("845", '"845'), "quotation marks"),
        (CLEAN.replace(".25", "").replace(".5", "").replace("1234", "1.234"), "thousands mark"),
        (CLEAN.replace("block", "rt_ms"), "2 columns are headed 'rt_ms'"),
        (CLEAN + "Total,5,9,6,3,3021\n", "row of totals"),
        (CLEAN.replace("7,1,2,2", "é,1,2,2").encode("cp1252"), "line 6: not UTF-8"),
        (HEADER, "no rows"),
    ],
)
def test_ambiguous_file_is_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


@pytest.mark.parametrize("name", ["log.xlsx", "log.parquet", "log.json", "log.csv.gz", "log.xls"])
def test_damaged_file_is_named(tmp_path, name):
    with pytest.raises(InputError, match=name):
        read(tmp_path, CLEAN, name)


def test_column_missing_from_one_file_is_not_read_as_blank(tmp_path):
    (tmp_path / "a.csv").write_text("target,response,rt_ms\n0,0,400\n1,1,500\n")
    (tmp_path / "b.csv").write_text("target,response,latency\n0,0,400\n1,1,500\n")
    with pytest.raises(InputError, match=r"b.csv: no column 'rt_ms'"):
        read_responses(tmp_path)


def test_limits(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "FILE_BYTES", 1000)
    with pytest.raises(InputError, match="too many bytes"):
        read(tmp_path, gzip.compress(CLEAN.encode() * 100), "log.csv.gz")
    monkeypatch.setattr(limits, "ROWS", 3)
    with pytest.raises(InputError, match="too many rows"):
        read(tmp_path, CLEAN)


def test_formulas_are_written_as_text_and_numbers_as_numbers():
    stream = io.StringIO()
    write_csv(pd.DataFrame({"=name": ["=1+1", "@x", "-3", "-a"], "value": [-0.1, 1 / 3, -2, np.nan]}), stream)
    assert stream.getvalue() == "'=name,value\n'=1+1,-0.1\n'@x,0.3333333333333333\n-3,-2.0\n'-a,\n"


@settings(max_examples=15, deadline=None, derandomize=True)
@given(
    st.lists(
        st.tuples(st.text("'=+-@,;\"a1", min_size=1), st.floats(allow_nan=False, allow_infinity=False)),
        min_size=1,
    )
)
@example(rows=[("a", 1e15), ("a", 9.5e15), ("a", -1e15), ("a", 1e300)])
def test_written_table_reads_back_exactly(tmp_path_factory, rows):
    path = tmp_path_factory.mktemp("written") / "list.csv"
    write_csv(pd.DataFrame([*rows, ("a", 0.5)], columns=["string", "value"]), path)
    assert list(read_strings(path).itertuples(index=False, name=None)) == [*rows, ("a", 0.5)]


def test_failed_write_keeps_the_old_file(tmp_path):
    write_bytes(b"old", tmp_path / "file")
    with pytest.raises(TypeError):
        write_bytes("not bytes", tmp_path / "file")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]
