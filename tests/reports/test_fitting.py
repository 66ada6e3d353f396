from pathlib import Path

import pytest
import xarray as xr

from seqbayes.inference.claim import claim
from seqbayes.reports import fitting

from ..synthetic import synthetic_fit


def test_a_fit_survives_its_report_and_repeats_from_its_settings(tmp_path, monkeypatch):
    sampled = []

    @fitting.reported
    def fit(data: list[str], *, seed: int = 0, set: dict[str, float] | None = None, out: Path | None = None):
        with claim(out, seed) as run:
            if run.finished is not None:
                return run.finished
            sampled.append(data)
            return run.save(synthetic_fit(seed=seed))

    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(fitting, "write_report", interrupt)
        fit(["raw.csv"], seed=5, out=tmp_path)
    first = fit(["raw.csv"], seed=5, out=tmp_path)
    assert (tmp_path / "report.html").exists()
    xr.testing.assert_identical(fit(settings=tmp_path / "settings.toml"), first)
    assert sampled == [["raw.csv"], [str(tmp_path / "trials.csv")]]
