import numpy as np
import pandas as pd
import pytest

from seqbayes.data.errors import InputError
from seqbayes.data.judgements import read_judgements, read_strings
from seqbayes.data.samples import read_samples


def answers(**columns):
    return pd.DataFrame({"participant": "p1", "string": ["NA", "TRUE", "msv"]} | columns)


def saved(tmp_path, text, name="file.csv"):
    (tmp_path / name).write_text(text)
    return tmp_path / name


@pytest.mark.parametrize(
    ("yes", "no"), [("Yes", " NO"), ("y", "N"), (True, False), ("TRUE", "false"), (1, 0), (1.0, -1.0)]
)
def test_codings(yes, no):
    table = read_judgements(answers(response=[yes, no, yes]))
    assert table["response"].tolist() == [1, 0, 1]
    assert table["string"].tolist() == ["NA", "TRUE", "msv"]


def test_keys_settle_an_ambiguous_coding():
    assert read_judgements(answers(response=[1, 2, 2]), keys="1=no,2=yes")["response"].tolist() == [0, 1, 1]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"response": [1, 2, 1]}, "row 2: response '2' .* --keys 1=yes,2=no"),
        ({"response": [1, 0, -1]}, "ambiguous"),
        ({"rating": [1, 2.5, 3]}, "whole number"),
        ({"rating": [1, 4, 99]}, "code for no answer"),
        ({"yes": [1, 5, 3], "n": 4}, "between 0 and n"),
        ({"answer": 1}, "--column response=NAME"),
    ],
)
def test_refusals(columns, message):
    with pytest.raises(InputError, match=message):
        read_judgements(answers(**columns))


def test_order_missing_answers_and_kept_columns():
    data = answers(rating=[4, None, 2], trial=[3, 2, 1], fold=[1, 0, 0], age=30, dose=[0.5, 1, 2], code="007")
    table = read_judgements(data, holdout="fold", keep=["dose", "code"])
    assert table.to_dict("list") == {
        "participant": ["p1", "p1"],
        "string": ["msv", "NA"],
        "rating": [2, 4],
        "trial": [1, 3],
        "heldout": [False, True],
        "dose": [2, 0.5],
        "code": ["007", "007"],
    }
    assert "Dropped 1 row: no answer." in table.attrs["notes"]


def test_second_row_for_a_trial_is_dropped_but_a_second_block_is_not():
    block = answers(response=[1, 0, 1], trial=[1, 2, 3])
    assert len(read_judgements(pd.concat([block, block]))) == 6
    assert read_judgements(pd.concat([block, block[2:].assign(response=0)]))["response"].tolist() == [1, 0, 1]


def test_training_and_test_rows_share_a_file(tmp_path):
    text = (
        "STIMULUS,TYPE,rating.response,Age,\n,,,9,\npapi,Training,,9,\npapi,Training,,9,\nvudu,Test,No,9,\n"
    )
    for name in ("s1.csv", "s2.csv"):
        saved(tmp_path, text, name)
    column = {"string": "STIMULUS", "response": "rating.response"}
    test = read_judgements(tmp_path, column=column, where="TYPE=Test")
    training = read_strings(tmp_path, column=column, where="TYPE=Training", keep=())
    assert test.to_numpy().tolist() == [["s1", "vudu", 0, False], ["s2", "vudu", 0, False]]
    assert training.to_numpy().tolist() == [["papi", "s1"]] * 2 + [["papi", "s2"]] * 2


def test_plain_lists(tmp_path):
    expected = ["MSV", "NA", "msv", "MSV", "Rome Paris"]
    for heading in ("", "string\n", "# list A\n"):
        path = saved(tmp_path, heading + "MSV\r\nNA \n\nmsv\nMSV\nRome Paris", "list.txt")
        assert read_strings(path)["string"].tolist() == expected
    for text, name in (("item\nMSV\n", "a.csv"), ("Items\nMSV\n", "a.txt"), ("MSV\t1\nVXV\t0\n", "a.txt")):
        with pytest.raises(InputError, match="string"):
            read_strings(saved(tmp_path, text, name))


def test_samples_at_the_centre_are_not_empty_rows(tmp_path):
    samples = read_samples(saved(tmp_path, "trial;angle\n2;0,5\n2;\n;\n1;\n1;NA\n3;-1,234\n"))
    assert samples["trial"].tolist() == [2, 2, 1, 1, 3]
    np.testing.assert_array_equal(samples["angle"], [0.5, np.nan, np.nan, np.nan, -1.234])


@pytest.mark.parametrize(
    ("rows", "message"), [("1,51.4\n", "degrees"), ("1,0\n2,0\n1,0\n", "row 4: trial '1'")]
)
def test_bad_samples(tmp_path, rows, message):
    with pytest.raises(InputError, match=message):
        read_samples(saved(tmp_path, "trial,angle\n" + rows))
