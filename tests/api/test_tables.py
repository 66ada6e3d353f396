import pytest

from seqbayes.cli import main


def test_read_responses_prints_only_the_table_on_stdout(tmp_path, capsys):
    (tmp_path / "p1.csv").write_text("shown,key,rt\na,s,0.4\nd,s,0.5\n")
    options = "--column target=shown --column response=key --keys s=a,j=d --rt-unit s --grammar cho-lewis"
    main(["read", "responses", str(tmp_path), *options.split()])
    out, err = capsys.readouterr()
    assert [line.split(",")[:8] for line in out.splitlines()] == [
        ["participant", "block", "trial", "run", "target", "response", "correct", "rt_ms"],
        ["p1", "1", "1", "0", "a", "a", "True", "400.0"],
        ["p1", "1", "2", "0", "d", "a", "False", "500.0"],
    ]
    assert "seconds" in err and "Left out 1 trial: no context." in err


def test_read_judgements_names_the_option_that_settles_a_coding(tmp_path, capsys):
    (tmp_path / "p1.csv").write_text("string,response\nMSV,1\nVXV,2\n")
    with pytest.raises(SystemExit, match=r"p1.csv, row 3: .*--keys"):
        main(["read", "judgements", str(tmp_path)])
    main(["read", "judgements", str(tmp_path), "--keys", "1=yes,2=no"])
    assert capsys.readouterr().out.splitlines()[1:] == ["p1,MSV,1,False", "p1,VXV,0,False"]


def test_grammar(capsys):
    main(["grammar", "cho-lewis"])
    assert capsys.readouterr().out.splitlines()[1] == "a,d,d,0.25,2.0,2.0,2.0"
