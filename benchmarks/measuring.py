"""What the benchmarks share."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

Result = TypeVar("Result")
LUCC = Path(sys.executable).with_name("lucc")


def timed(work: Callable[[], Result]) -> tuple[Result, float]:
    began = time.perf_counter()
    return work(), time.perf_counter() - began


def timed_process(command: Sequence[object], **environment: str) -> tuple[float, float]:
    """The seconds and the peak GB of a command. The peak is at least this process's size when it starts."""
    began, words = time.perf_counter(), list(map(str, command))
    quiet = subprocess.DEVNULL
    process = subprocess.Popen(words, env={**os.environ, **environment}, stdout=quiet, stderr=quiet)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{' '.join(words)} failed")
    return time.perf_counter() - began, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
