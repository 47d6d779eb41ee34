"""Time `lucc run` on a study, with an empty cache and then with a full one.

python benchmarks/simulation.py [--later N] [--compiled] STUDY [options of lucc run]

With --compiled, the first run too finds the kernels compiled, and a built-in study generated.
"""

import argparse
import json
import tempfile
from pathlib import Path

from measuring import LUCC, timed_process


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--later", type=int, default=3)
    parser.add_argument("--compiled", action="store_true")
    options, arguments = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as name:
        cache, out = Path(name, "cache"), Path(name, "run")
        cache.mkdir()
        if options.compiled:
            from lucc_core.cache import cache_folder

            for kind in ("kernels", "demo"):
                (cache_folder() / kind).mkdir(parents=True, exist_ok=True)
                (cache / kind).symlink_to(cache_folder() / kind)
        for number, label in enumerate(["first", *["later"] * options.later]):
            seconds, peak = timed_process([LUCC, "run", *arguments, "--out", out, "--overwrite"], LUCC_CACHE=str(cache))
            phases = json.loads((out / "run.json").read_text("utf-8"))["seconds"]
            figures = {**phases, "in all": seconds, "peak GB": peak}
            if number == 0:
                print(" " * 6 + "".join(f"{name:>10}" for name in figures))
            print(f"{label:6}" + "".join(f"{value:10.2f}" for value in figures.values()), flush=True)


if __name__ == "__main__":
    main()
