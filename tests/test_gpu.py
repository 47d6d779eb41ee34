import itertools
import os
import subprocess
import sys

import numpy as np
import pytest
from builders import CLASSES, valley, write_raster, write_study
from lucc_app.cli import main

import lucc_core as lucc
from lucc_core import gpu

# The simulator is chosen when numba is imported, so it needs a process of its own.
ON_BOTH = """
import sys
import numpy as np
import lucc_core as lucc
from lucc_core.allocation import market

market._SAMPLE_CELLS = 100
model = lucc.fit(lucc.open_study(sys.argv[1]))
moved, scenario = lucc.on_device(model, "auto"), lucc.Scenario(gdp="G4", shift={"elevation": -1}, horizon=2040)
runs = [one.run(scenario, to=2040, step=10, seed=1) for one in (model, moved)]
np.savez(sys.argv[2], kind=type(moved).__name__, maps=[[run.cover(year) for year in run.years] for run in runs])
"""


@pytest.fixture(scope="module")
def study_file(tmp_path_factory):
    folder, (maps, drivers) = tmp_path_factory.mktemp("small"), valley(size=24)
    write_raster(folder / "park.tif", np.uint8(drivers["access"] < -0.5))
    extra = CLASSES + '[restrictions]\npark = { path = "park.tif", values = [1] }'
    return write_study(folder, maps, drivers=drivers, extra=extra)


def test_the_cuda_kernel_gives_the_map_of_the_cpu_in_the_simulator(study_file, tmp_path):
    lucc.fit(lucc.open_study(study_file)).prepare()
    command = [sys.executable, "-c", ON_BOTH, study_file, tmp_path / "maps.npz"]
    subprocess.run(command, env={**os.environ, "NUMBA_ENABLE_CUDASIM": "1"}, check=True)
    with np.load(tmp_path / "maps.npz") as result:
        kind, (on_cpu, on_gpu) = result["kind"], result["maps"]
    assert kind == "CudaModel"
    assert all((later != earlier).sum() > 5 for earlier, later in itertools.pairwise(on_cpu))
    np.testing.assert_array_equal(on_gpu, on_cpu)


def test_without_a_gpu_auto_takes_the_cpu_and_cuda_is_refused(study_file, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("numba.cuda.is_available", lambda: False)
    model = lucc.fit(lucc.open_study(study_file))
    assert lucc.on_device(model, "auto") is model
    assert main(["run", str(study_file), "--device", "cuda", "--out", str(tmp_path / "run")]) == 1
    assert "no NVIDIA GPU was found" in capsys.readouterr().err
    monkeypatch.setattr(gpu, "find_spec", lambda name: None)
    with pytest.raises(lucc.InputError, match="pip install 'numba-cuda"):
        lucc.on_device(model, "cuda")
    with pytest.raises(lucc.InputError, match="There is no device 'gpu'"):
        lucc.on_device(model, "gpu")


def test_a_gpu_that_fails_its_trial_is_not_used(study_file, monkeypatch):
    monkeypatch.setattr("numba.cuda.is_available", lambda: True)
    monkeypatch.setattr("lucc_core.gpu.trial.agrees_with_cpu", lambda: False)
    model = lucc.fit(lucc.open_study(study_file))
    assert lucc.on_device(model, "auto") is model
    with pytest.raises(lucc.InputError, match="trial map differs"):
        lucc.on_device(model, "cuda")
