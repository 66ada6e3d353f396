"""A real Dask scheduler and workers, on loopback."""

import json
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pandas as pd
import pytest
from distributed import Client

import seqbayes

DESIGN = {"participants": 6, "trials": 20, "replicates": 12}


def wait_until(condition, seconds=240):
    end = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < end
        time.sleep(0.02)


def test_a_cluster_that_loses_a_worker_gives_the_local_results(tmp_path):
    out, contact = tmp_path / "cluster", tmp_path / "scheduler.json"
    with ExitStack() as stack:

        def start(name, *arguments):
            (tmp_path / name).mkdir()
            command = [
                sys.executable,
                "-m",
                "dask",
                *map(str, arguments),
                "--host",
                "127.0.0.1",
                "--no-dashboard",
            ]
            command += ["--dashboard-address", "127.0.0.1:0"]
            process = stack.enter_context(
                subprocess.Popen(command, cwd=tmp_path / name, stderr=subprocess.DEVNULL)
            )
            stack.callback(process.kill)
            return process

        start("scheduler", "scheduler", "--port", 0, "--scheduler-file", contact)
        wait_until(lambda: contact.exists() and contact.read_text().rstrip().endswith("}"))
        address = json.loads(contact.read_text())["address"]
        workers = [
            start(name, "worker", address, "--nthreads", 1, "--no-nanny", "--name", name) for name in "ab"
        ]
        client = stack.enter_context(Client(address, set_as_default=False))
        client.wait_for_workers(2, timeout=120)
        pool = ThreadPoolExecutor(1)
        running = pool.submit(seqbayes.recover_judgements, **DESIGN, scheduler=address, out=out)
        wait_until(lambda: running.done() or list(out.glob("replicates/*/*.npz")))
        assert len(client.processing()) == 2 and all(client.processing().values())
        workers[0].kill()
        remote = running.result(timeout=240)
        assert len(client.nthreads()) == 1

    local = seqbayes.recover_judgements(**DESIGN, workers=2, out=tmp_path / "local")
    pd.testing.assert_frame_equal(remote, local, check_exact=True)
    assert (local["failed"] == 0).all() and local["correlation"].max() > 0.8
    estimates = (
        pd.read_csv(folder / "replicates.csv").drop(columns="seconds") for folder in (out, tmp_path / "local")
    )
    pd.testing.assert_frame_equal(*estimates, check_exact=True)


def test_an_address_that_is_no_schedulers_is_refused(tmp_path):
    with pytest.raises(seqbayes.InputError, match="no Dask scheduler"):
        seqbayes.recover_judgements(**DESIGN, scheduler="nonsense://127.0.0.1:1", out=tmp_path / "out")
    assert not (tmp_path / "out").exists()
