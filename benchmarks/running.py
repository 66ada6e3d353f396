"""Run a command in a fresh process, and measure it."""

import os
import subprocess
import sys
import time
from pathlib import Path

SEQBAYES = Path(sys.executable).with_name("seqbayes")


def measured(*command: object) -> tuple[float, float, str]:
    """Wall seconds, peak gigabytes and standard output."""
    start = time.perf_counter()
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{command[:3]} ended with status {status}")
    return time.perf_counter() - start, usage.ru_maxrss / 1e6, output
