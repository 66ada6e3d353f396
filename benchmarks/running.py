"""Run a command in a fresh process, and measure it."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SEQBAYES = Path(sys.executable).with_name("seqbayes")


def measured(*command: object, quiet: bool = False) -> tuple[float, float, str]:
    """Wall seconds, peak gigabytes and standard output. With `quiet`, only a failure shows its notes."""
    start = time.perf_counter()
    with tempfile.TemporaryFile("w+") as notes:
        streams = {"stdout": subprocess.PIPE, "stderr": notes if quiet else None}
        with subprocess.Popen(list(map(str, command)), text=True, **streams) as process:
            output = process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
        if status:
            notes.seek(0)
            raise RuntimeError(f"{command[:3]} ended with status {status}\n{notes.read()}")
    return time.perf_counter() - start, usage.ru_maxrss / 1e6, output
