"""The time of a call, and the time and peak memory of a whole command."""

import subprocess
import sys
import time
from contextlib import suppress

import psutil


def timed(work):
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def command(*arguments, cwd=None):
    """Seconds, and gigabytes."""
    start, peak = time.perf_counter(), 0
    line = [sys.executable, "-m", "da_core", *map(str, arguments)]
    process = psutil.Popen(line, cwd=cwd, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, process.memory_info().rss)
        time.sleep(0.02)
    assert process.returncode == 0, line
    return time.perf_counter() - start, peak / 2**30
