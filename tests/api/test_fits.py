import io

import pandas as pd
import pytest

from seqbayes.cli import main
from seqbayes.inference.store import save_fit

from ..synthetic import synthetic_fit


def test_compare_prints_the_table_and_writes_the_page(tmp_path, capsys):
    folders = [
        save_fit(synthetic_fit(draws=draws), tmp_path / name) for name, draws in (("$a_^$", 500), ("b&c", 50))
    ]
    command = ["compare", *map(str, folders), "--out", str(tmp_path / "ranking")]
    main(command)
    printed = capsys.readouterr()
    table = pd.read_csv(io.StringIO(printed.out))
    assert set(table["model"]) == {"$a_^$", "b&c"}
    pd.testing.assert_frame_equal(table, pd.read_csv(tmp_path / "ranking" / "comparison.csv"))
    assert "do not clearly separate" in printed.err
    page = (tmp_path / "ranking" / "comparison.html").read_text(encoding="utf-8")
    assert "Leaving out one trial at a time" in page
    assert "b&amp;c: not converged" in page
    with pytest.raises(SystemExit, match="--overwrite"):
        main(command)


def test_report_needs_only_the_posterior_file(tmp_path):
    (save_fit(synthetic_fit(), tmp_path / "fit") / "posterior.nc").rename(tmp_path / "posterior.nc")
    main(["report", str(tmp_path)])
    assert "The sampler converged" in (tmp_path / "report.html").read_text(encoding="utf-8")
    with pytest.raises(SystemExit, match="is not a fit"):
        main(["report", str(tmp_path / "fit")])
