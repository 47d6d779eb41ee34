"""Run one synthetic map in tiles on a LocalCluster, from cloud-optimised GeoTIFFs to Zarr.

    python benchmarks/cluster.py [--side 31623] [--memory 2GB] [--format zarr] [--compare]

The default is a billion cells, which take about 20 GB in the temporary folder. With --compare the same run is made on
one machine too, and the files are compared.
"""

import argparse
import json
import subprocess
import tempfile
import time
from os import environ
from pathlib import Path

import psutil
import rasterio.shutil
from distributed import Client, LocalCluster
from measuring import LUCC, timed, timed_process
from synthetic import YEARS, write_synthetic

COG_LAYOUT = {"compress": "zstd", "level": 1, "overviews": "none", "bigtiff": "if_safer", "num_threads": "all_cpus"}


def watch(command: list[object], workers: list[psutil.Process]) -> dict[str, float]:
    """Run `command`, and return its seconds, its peak GB and that of the largest worker."""
    began, process = time.perf_counter(), psutil.Popen(list(map(str, command)), stderr=subprocess.DEVNULL)
    client = worker = 0
    while process.poll() is None:
        client = max(client, process.memory_info().rss)
        worker = max(worker, *(one.memory_info().rss for one in workers))
        time.sleep(0.1)
    if process.returncode:
        raise SystemExit(f"{' '.join(map(str, command))} failed")
    return {"in all": time.perf_counter() - began, "client GB": client / 1e9, "worker GB": worker / 1e9}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--side", type=int, default=31_623)
    parser.add_argument("--classes", type=int, default=5)
    parser.add_argument("--steps", type=int, default=2)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--memory", default="2GB", help="for each worker")
    parser.add_argument("--format", default="zarr", help="of the maps that are written")
    parser.add_argument("--compare", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        environ.setdefault("NUMBA_CACHE_DIR", str(folder / "kernels"))
        environ["LUCC_CACHE"] = str(folder / "cache")
        study, seconds = timed(lambda: write_synthetic(folder / "study", options.side, options.classes))
        for path in list(study.parent.glob("*.tif")):
            plain = path.rename(path.with_suffix(".plain"))
            rasterio.shutil.copy(plain, path, driver="COG", **COG_LAYOUT)
            plain.unlink()
        print(f"{options.side**2:,} cells, {options.classes} classes, generated in {seconds:.0f} s", flush=True)
        command = [LUCC, "run", study, "--to", YEARS[-1] + 5 * options.steps, "--format", options.format, "--out"]
        sizes = {"n_workers": options.workers, "threads_per_worker": 1, "memory_limit": options.memory}
        local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "local_directory": name}
        with LocalCluster(**sizes, **local, env={"NUMBA_NUM_THREADS": "1"}) as cluster, Client(cluster) as client:
            workers = [psutil.Process(nanny.pid) for nanny in cluster.workers.values()]
            figures = watch([*command, folder / "tiled", "--scheduler", client.scheduler.address], workers)
        record = json.loads((folder / "tiled" / "run.json").read_text("utf-8"))
        figures = record["seconds"] | figures
        print("".join(f"{label:>11}" for label in figures), "".join(f"{x:11.2f}" for x in figures.values()), sep="\n")
        if options.compare:
            seconds, peak = timed_process([*command, folder / "whole"])
            same = json.loads((folder / "whole" / "run.json").read_text("utf-8"))["files"] == record["files"]
            print(f"One machine, already fitted: {seconds:.0f} s, {peak:.2f} GB. Same files: {'yes' if same else 'NO'}")


if __name__ == "__main__":
    main()
