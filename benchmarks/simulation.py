"""Time `lucc run` on a study, with an empty cache and then with a full one.

python benchmarks/simulation.py STUDY [options of lucc run]
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

LATER_RUNS = 3


def timed_run(arguments: list[str], folder: Path) -> dict[str, float]:
    """The seconds of each phase, those of the whole process, and its peak memory."""
    command = [str(Path(sys.executable).with_name("lucc")), "run", *arguments, "--out", f"{folder}/run", "--overwrite"]
    began = time.perf_counter()
    process = subprocess.Popen(command, env={**os.environ, "LUCC_CACHE": f"{folder}/cache"}, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - began
    if status:
        sys.exit(f"{' '.join(command)} failed")
    phases = json.loads((folder / "run" / "run.json").read_text("utf-8"))["seconds"]
    bytes_per_unit = 1 if sys.platform == "darwin" else 1024
    return {**phases, "in all": seconds, "peak GB": usage.ru_maxrss * bytes_per_unit / 1e9}


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for number, label in enumerate(["first", *["later"] * LATER_RUNS]):
            figures = timed_run(sys.argv[1:], Path(folder))
            if number == 0:
                print(" " * 6 + "".join(f"{name:>10}" for name in figures))
            print(f"{label:6}" + "".join(f"{value:10.2f}" for value in figures.values()), flush=True)


if __name__ == "__main__":
    main()
