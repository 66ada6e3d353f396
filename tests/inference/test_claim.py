import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

from seqbayes.data.errors import InputError
from seqbayes.data.priors import Prior
from seqbayes.inference.claim import claim, fingerprint
from seqbayes.inference.store import load_fit

from ..synthetic import TRIALS, synthetic_fit

HALFWAY = """
import sys
import numpy as np
from synthetic import TRIALS
from seqbayes.inference.claim import claim

with claim(sys.argv[1], TRIALS, {"seed": 1, "names": {"a", "b", "c"}}) as run:
    run.checkpoint("state", {"draws": np.arange(5.0), "chunk": 3})
    print("checkpointed", flush=True)
    sys.stdin.read()
"""


def test_a_killed_fit_holds_its_folder_until_it_dies_and_then_resumes(tmp_path):
    out, inputs = tmp_path / "fit", (TRIALS, {"names": {"c", "b", "a"}, "seed": 1})
    command = [sys.executable, "-c", HALFWAY, out]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=Path(__file__).parents[1], **pipes) as process:
        assert process.stdout.readline() == "checkpointed\n"
        with pytest.raises(InputError, match="Another fit is writing"), claim(out, *inputs, overwrite=True):
            pass
        process.kill()
    with claim(out, TRIALS, {"seed": 2}) as different:
        assert different.restore("state") is None
    with claim(out, *inputs) as run:
        state = run.restore("state")
        assert (state["draws"].tolist(), state["chunk"]) == ([0, 1, 2, 3, 4], 3)
        fit = run.save(synthetic_fit())
    xr.testing.assert_identical(load_fit(out), fit)
    assert not (out / ".unfinished").exists()


def test_an_interrupt_keeps_the_latest_checkpoint_and_the_old_fit(tmp_path):
    with claim(tmp_path, "old") as run:
        old = run.save(synthetic_fit())
    with pytest.raises(KeyboardInterrupt), claim(tmp_path, "new", overwrite=True) as run:
        run.checkpoint("state", {"chunk": 1})
        run.checkpoint("state", {"chunk": 2})
        raise KeyboardInterrupt
    xr.testing.assert_identical(load_fit(tmp_path), old)
    with claim(tmp_path, "new", overwrite=True) as run:
        assert run.finished is None
        assert run.restore("state")["chunk"] == 2


def test_a_saved_fit_with_no_report_is_finished_by_the_same_command_alone(tmp_path):
    with claim(tmp_path, "same") as run:
        fit = run.save(synthetic_fit())
    with claim(tmp_path, "same") as run:
        xr.testing.assert_identical(run.finished, fit)
    with pytest.raises(InputError, match="already holds a fit"), claim(tmp_path, "other"):
        pass
    (tmp_path / "report.html").touch()
    with pytest.raises(InputError, match="already holds a fit"), claim(tmp_path, "same"):
        pass


def test_a_save_that_was_cut_short_is_completed_by_the_same_command(tmp_path, monkeypatch):
    replace = Path.replace

    def stop_at_the_last_move(self, target):
        if target == tmp_path / "posterior.nc":
            raise KeyboardInterrupt
        return replace(self, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt), claim(tmp_path, "same") as run:
        patch.setattr(Path, "replace", stop_at_the_last_move)
        run.save(synthetic_fit())
    with claim(tmp_path, "same", writes=["trials.csv"]) as run:
        fit = run.save(synthetic_fit())
    xr.testing.assert_identical(load_fit(tmp_path), fit)


def test_a_clash_is_found_before_sampling(tmp_path):
    (tmp_path / "trials.csv").write_text("mine")
    with pytest.raises(InputError, match=r"trials\.csv"), claim(tmp_path, writes=["trials.csv"]):
        pass
    with pytest.raises(InputError, match="Cannot write"), claim(tmp_path / "trials.csv" / "fit"):
        pass


def test_a_read_only_folder_is_found_before_sampling(tmp_path):
    with claim(tmp_path):
        pass
    tmp_path.chmod(0o500)
    if os.access(tmp_path, os.W_OK):
        pytest.skip("this user can write anywhere")
    with pytest.raises(InputError, match="Cannot write"), claim(tmp_path):
        pass


def test_a_fit_that_fails_at_once_leaves_no_folder(tmp_path):
    with pytest.raises(InputError), claim(tmp_path / "fit"):
        raise InputError
    assert not (tmp_path / "fit").exists()


def test_with_no_folder_nothing_is_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with claim(None) as run:
        run.checkpoint("state", {"chunk": 1})
        assert run.restore("state") is None
        assert "posterior" in run.save(synthetic_fit()).children
    assert not list(tmp_path.iterdir())


def test_the_fingerprint_follows_content():
    big = np.zeros(5000)
    different = [
        *(
            TRIALS,
            TRIALS[::-1],
            TRIALS.replace("007", "07"),
            TRIALS.assign(rt_s=np.nextafter(TRIALS["rt_s"], 9)),
        ),
        *(big, big.reshape(50, 100), np.where(np.arange(5000) == 2500, 1.0, big)),
        *(["ab", "c"], ["a", "bc"], [["ab"], "c"], 1, "1", None, {"a": 1}, {"a": 2}),
        *(Prior("Normal", (0, 1)), Prior("Normal", (0, 2))),
    ]
    assert len({fingerprint(value) for value in different}) == len(different)
    assert fingerprint(TRIALS) == fingerprint(TRIALS.set_axis([9, 8, 7, 6]))
