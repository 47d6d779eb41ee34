import itertools
import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from builders import CLASSES, make_study, valley, write_raster, write_study
from lucc_app.cli import main

import lucc_core as lucc
from lucc_core import gpu
from lucc_core.gpu import memory
from lucc_core.gpu.scores import TorchScorer

# The simulator is chosen when numba is imported, so it needs a process of its own.
ON_BOTH = """
import sys
import numpy as np
import lucc_core as lucc
import torch
from lucc_core.allocation import market
from lucc_core.gpu.scores import TorchScorer

def score_as_the_cpu(self, cells, cover, points):
    cells, cover, scorer = cells.numpy(), cover.numpy(), model.scorer
    if (cover != scorer.start).any():
        points[:, cells] = torch.from_numpy(scorer.score_changed(cells, cover))
    else:
        points[:, cells] = torch.from_numpy(scorer.score(cells, scorer.ranks(cells), cover.take(cells)))

market._SAMPLE_CELLS, TorchScorer.score = 100, score_as_the_cpu
moved = lucc.fit(lucc.open_study(sys.argv[1]), device="auto")
model, scenario = lucc.on_device(moved, "cpu"), lucc.Scenario(gdp="G4", shift={"elevation": -1}, horizon=2040)
runs = [one.run(scenario, to=2040, step=10, seed=1) for one in (model, moved)]
maps = [[run.cover(year) for year in run.years] for run in runs]
np.savez(sys.argv[2], devices=[model.device, moved.device], maps=maps)
"""


@pytest.fixture(scope="module")
def study_file(tmp_path_factory):
    folder, (maps, drivers) = tmp_path_factory.mktemp("small"), valley(size=24)
    write_raster(folder / "park.tif", np.uint8(drivers["access"] < -0.5))
    extra = CLASSES + '[restrictions]\npark = { path = "park.tif", values = [1] }'
    return write_study(folder, maps, drivers=drivers, extra=extra)


def test_from_the_same_scores_the_cuda_kernel_gives_the_map_of_the_cpu_in_the_simulator(study_file, tmp_path):
    lucc.fit(lucc.open_study(study_file)).prepare()
    command = [sys.executable, "-c", ON_BOTH, study_file, tmp_path / "maps.npz"]
    subprocess.run(command, env={**os.environ, "NUMBA_ENABLE_CUDASIM": "1"}, check=True)
    with np.load(tmp_path / "maps.npz") as result:
        devices, (on_cpu, on_gpu) = result["devices"], result["maps"]
    assert devices.tolist() == ["cpu", "cuda"]
    assert all((later != earlier).sum() > 5 for earlier, later in itertools.pairwise(on_cpu))
    np.testing.assert_array_equal(on_gpu, on_cpu)


def test_torch_scores_as_the_cpu_does_but_for_rounding(tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "DEVICE", "cpu")
    maps, drivers = valley(size=101)
    drivers["access"][40:60, 40:60] = np.nan
    scorer = lucc.fit(make_study(tmp_path, maps, drivers=drivers, extra=CLASSES)).scorer
    cells = np.flatnonzero(scorer.start != 255)
    changed = np.where(scorer.start == 255, 255, (scorer.start + 1 + np.arange(101) % 3) % 4).astype(np.uint8)
    at_start = np.hstack([strip.static for strip in scorer.score_strips()])
    for cover, expected in ((scorer.start, at_start), (changed, scorer.score_changed(cells, changed))):
        points = torch.zeros((4, cover.size), dtype=torch.int8)
        TorchScorer(scorer).score(torch.tensor(cells), torch.tensor(cover), points)
        gaps = np.abs(points.numpy()[:, cells].astype(int) - expected)
        assert gaps.max() <= 1
        assert gaps.mean() < 1e-3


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
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    model = lucc.fit(lucc.open_study(study_file))
    with pytest.raises(lucc.InputError, match="torch was built without CUDA"):
        lucc.fit(model.study, device="cuda")
    monkeypatch.setattr("torch.cuda.is_available", lambda: True)
    monkeypatch.setattr("lucc_core.gpu.trial.agrees_with_cpu", lambda: False)
    assert lucc.on_device(model, "auto") is model
    with pytest.raises(lucc.InputError, match="trial map differs"):
        lucc.on_device(model, "cuda")


def test_other_methods_stay_on_the_cpu_or_are_refused_before_training(study_file, monkeypatch):
    monkeypatch.setattr(gpu, "_obstacle", lambda: "")
    study = lucc.open_study(study_file)
    potentials = {"Urban": np.ones(study.grid.shape).cumsum(0)}
    assert lucc.fit(study, potentials=potentials, device="auto").device == "cpu"
    with pytest.raises(lucc.InputError, match=r"Only the default method.*on a GPU"):
        lucc.fit(study, "bcs", device="cuda")


def test_a_study_too_large_for_the_gpu_is_refused_plainly():
    with pytest.raises(lucc.InputError, match="does not fit in the GPU's free memory"), memory.within_memory():
        raise torch.cuda.OutOfMemoryError
