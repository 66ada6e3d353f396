import tomllib
from pathlib import Path

import arviz as az
import numpy as np
import pandas as pd
import pytest
import xarray as xr

from seqbayes.data.errors import InputError
from seqbayes.inference import store
from seqbayes.inference.fit import arrays_of, attach, file_of, notes_of, settings_of, table_of
from seqbayes.inference.store import load_fit, save_fit
from seqbayes.inference.summary import summary
from seqbayes.reports.report import report

from ..synthetic import TRIALS, synthetic_fit


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_a_saved_fit_comes_back_whole(tmp_path):
    policy = {"layer/w": np.eye(2, dtype="float32"), "mask": np.array([True]), "symbols": np.array(["007"])}
    fit = synthetic_fit(
        notes=["One note."], arrays={"policy": policy}, files={"grammar.toml": b"\0a", "empty": b""}
    )
    loaded = load_fit(save_fit(fit, tmp_path / "new" / "fit"))
    xr.testing.assert_identical(loaded, fit)
    pd.testing.assert_frame_equal(table_of(loaded, "trials"), TRIALS)
    for name, array in policy.items():
        np.testing.assert_array_equal(arrays_of(loaded, "policy")[name], array, strict=True)
    assert file_of(loaded, "grammar.toml") == b"\0a"
    assert notes_of(loaded) == ["One note."]
    xr.testing.assert_identical(load_fit(save_fit(loaded, tmp_path / "copy")), fit)


def test_the_folder_opens_with_ordinary_tools(tmp_path):
    fit = attach(synthetic_fit(), tables={"heldout": TRIALS[:1]})
    save_fit(fit, tmp_path)
    assert set(contents(tmp_path)) == {
        "posterior.nc",
        "summary.csv",
        "settings.toml",
        "trials.csv",
        "heldout.csv",
    }
    plain = az.summary(az.from_netcdf(tmp_path / "posterior.nc"), round_to="none")
    ours = pd.read_csv(tmp_path / "summary.csv", index_col=0)
    np.testing.assert_allclose(ours.loc[plain.index, ["mean", "sd"]], plain[["mean", "sd"]])
    settings = tomllib.loads((tmp_path / "settings.toml").read_text())
    assert settings == {"data": ["trials.csv"], "seed": 0, "set": {"error_cost": 1.5}}
    assert not pd.read_csv(tmp_path / "trials.csv")["participant"].iloc[-1].startswith("=")


def test_a_slash_in_a_users_label_does_not_lose_the_fit(tmp_path):
    fit = synthetic_fit(posterior={"task[go/no-go]": (("chain", "draw"), np.ones((2, 500)))})
    assert "task[go\N{DIVISION SLASH}no-go]" in load_fit(save_fit(fit, tmp_path))["posterior"].data_vars


def test_attaching_replaces_a_table_in_the_copy_alone():
    fit = synthetic_fit()
    assert len(table_of(attach(fit, tables={"trials": TRIALS[:1]}), "trials")) == 1
    assert len(table_of(fit, "trials")) == 4
    with pytest.raises(InputError, match="no table named training"):
        table_of(fit, "training")


def test_a_users_file_is_not_replaced_unasked(tmp_path):
    (tmp_path / "trials.csv").write_text("mine")
    with pytest.raises(InputError, match=r"already holds trials\.csv"):
        save_fit(synthetic_fit(), tmp_path)
    assert contents(tmp_path) == {"trials.csv": b"mine"}


def test_overwriting_removes_the_old_fits_files_and_no_others(tmp_path):
    save_fit(synthetic_fit(tables={"heldout": TRIALS}), tmp_path)
    (tmp_path / "report.html").write_text("of the old fit")
    (tmp_path / "notes.csv").write_text("mine")
    with pytest.raises(InputError, match="already holds a fit"):
        save_fit(synthetic_fit(seed=1), tmp_path)
    save_fit(synthetic_fit(seed=1), tmp_path, overwrite=True)
    assert set(contents(tmp_path)) == {
        "posterior.nc",
        "summary.csv",
        "settings.toml",
        "trials.csv",
        "notes.csv",
    }
    assert settings_of(load_fit(tmp_path))["seed"] == 1


def test_the_old_fit_survives_a_failed_save(tmp_path, monkeypatch):
    before = contents(save_fit(synthetic_fit(), tmp_path))

    def full_disk(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr(store, "write_csv", full_disk)
    with pytest.raises(OSError, match="No space"):
        save_fit(synthetic_fit(seed=1), tmp_path, overwrite=True)
    assert contents(tmp_path) == before


def test_a_fit_writes_only_inside_its_folder(tmp_path):
    with pytest.raises(InputError, match="cannot be written"):
        save_fit(synthetic_fit(files={"..": b""}), tmp_path / "fit")
    assert not contents(tmp_path)


def test_what_is_not_a_readable_fit_is_refused(tmp_path):
    file = tmp_path / "posterior.nc"
    with pytest.raises(InputError, match="is not a fit"):
        load_fit(tmp_path)
    xr.Dataset({"x": 1}).to_netcdf(file, engine="h5netcdf")
    with pytest.raises(InputError, match="not a seqbayes fit"):
        load_fit(tmp_path)
    save_fit(synthetic_fit(format_version=2), tmp_path, overwrite=True)
    with pytest.raises(InputError, match=r"format version 2.*upgrade"):
        load_fit(file)
    file.write_bytes(file.read_bytes()[:2000])
    with pytest.raises(InputError, match="damaged"):
        load_fit(tmp_path)


def test_a_stored_fit_of_format_1_still_opens(tmp_path):
    fit = load_fit(Path(__file__).parents[1] / "stored" / "fit-v1")
    pd.testing.assert_frame_equal(table_of(fit, "trials"), TRIALS)
    assert arrays_of(fit, "policy")["w"].tolist() == [1.0, 2.0]
    assert summary(fit).set_index("parameter").loc["kappa", "mean"] == pytest.approx(3, abs=0.05)
    assert "Synthetic draws." in report(fit, tmp_path).read_text(encoding="utf-8")


def test_a_fit_prints_its_verdict_and_doubts_and_keeps_names_as_text(tmp_path):
    named = {"<b>": (("chain", "draw"), np.random.default_rng(0).normal(size=(2, 500)))}
    fit = load_fit(save_fit(synthetic_fit(posterior=named), tmp_path))
    for shown in (repr(fit), str(fit), fit._repr_html_()):
        assert "The sampler converged" in shown and "mostly its prior" in shown
    assert "&lt;b&gt;" in fit._repr_html_() and "<b>" not in fit._repr_html_()
    assert "DataTree" in repr(fit.filter(lambda node: node.name == "prior"))
