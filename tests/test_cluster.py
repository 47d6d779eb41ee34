import numpy as np
import pytest
from builders import CLASSES, valley, write_raster, write_study, write_valley
from distributed import Client, LocalCluster
from lucc_app.cli import main

import lucc_core as lucc
from lucc_core.allocation import texture
from lucc_core.cluster import client as link

SCENARIO = lucc.Scenario(rcp="rcp85", gdp="G4", shift={"elevation": -0.5})


@pytest.fixture(scope="module")
def study_file(tmp_path_factory):
    folder = tmp_path_factory.mktemp("country")
    maps, drivers = valley(size=301)
    maps[2020][150:190] = 255
    write_raster(folder / "park.tif", np.uint8(drivers["access"] < -0.5))
    extra = CLASSES + '[restrictions]\npark = { path = "park.tif", values = [1] }'
    return write_study(folder, maps, drivers=drivers, extra=extra)


@pytest.fixture(scope="module")
def model(study_file):
    return lucc.fit(lucc.open_study(study_file))


@pytest.fixture(scope="module")
def client(model):
    model.prepare()  # compiles the kernels once, and not in each worker
    options = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": "127.0.0.1:0"}
    options["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster, Client(cluster) as client:
        yield client


def assert_same_maps(run, expected):
    assert (expected.cover(expected.years[-1]) != expected.study.start_cover).any()
    for year in expected.years:
        np.testing.assert_array_equal(run.cover(year), expected.cover(year))


@pytest.mark.parametrize("tile_cells", [20_000, 1_000_000])
def test_tiles_give_the_maps_of_one_machine(model, client, tile_cells):
    tiled = lucc.on_cluster(model, client, tile_cells=tile_cells)
    assert_same_maps(tiled.run(SCENARIO, to=2035, seed=4), model.run(SCENARIO, to=2035, seed=4))
    assert "_scored" not in vars(tiled)


def test_tiles_calibrate_the_noise_where_one_machine_does(model, client, monkeypatch):
    monkeypatch.setattr(texture, "_WINDOW", 96)
    assert lucc.on_cluster(model, client, tile_cells=10_000)._calibrate_texture() == model._calibrate_texture()


def test_workers_with_less_memory_than_the_tiles_need_give_the_same_maps(model, client):
    def allow(size, dask_worker):
        dask_worker.data.fast.n = size

    # Python and its libraries outweigh a test's study, so the limit is put on the data that a worker holds.
    needed = model.study.start_cover.size * (len(model.study.legend) + len(model.study.drivers))
    usual = max(client.run(lambda dask_worker: dask_worker.data.fast.n).values())
    client.run(allow, needed // 4)
    try:
        tiled = lucc.on_cluster(model, client, tile_cells=10_000)
        assert_same_maps(tiled.run(SCENARIO, to=2030), model.run(SCENARIO, to=2030))
        assert sum(client.run(lambda dask_worker: dask_worker.data.spilled_total.memory).values()) > needed
    finally:
        client.run(allow, usual)


def test_replicates_and_sweeps_are_those_of_one_machine(model, client):
    here, there = (lucc.replicate(model, runs=4, to=2030, mapper=way) for way in (map, lucc.cluster_map(client)))
    np.testing.assert_array_equal(there.changes, here.changes)
    np.testing.assert_array_equal(there.areas_km2, here.areas_km2)
    swept = [lucc.sweep(model, "gdp", [1, 5], to=2040, mapper=way) for way in (map, lucc.cluster_map(client))]
    assert swept[0].equals(swept[1])


def test_a_worker_unpacks_the_work_once_for_all_its_runs(client):
    class Counter:
        calls = 0

        def __call__(self, item):
            self.calls += 1
            return self.calls

    assert list(lucc.cluster_map(client)(Counter(), range(12))).count(1) <= 2


def test_the_command_line_writes_the_same_files_with_a_scheduler(study_file, client, tmp_path):
    common = ["run", str(study_file), "--to", "2030", "--runs", "2", "--out"]
    assert main([*common, str(tmp_path / "here")]) == 0
    assert main([*common, str(tmp_path / "there"), "--scheduler", client.scheduler.address]) == 0
    for path in [*tmp_path.glob("here/*.tif"), *tmp_path.glob("here/*.csv")]:
        assert (tmp_path / "there" / path.name).read_bytes() == path.read_bytes()


def test_a_worker_killed_in_mid_run_changes_no_cell(model, client):
    run = lucc.on_cluster(model, client, tile_cells=10_000).start(model.plan(SCENARIO, to=2040))
    run.advance()
    run.advance()
    held = client.has_what()
    busiest = max(held, key=lambda worker: len(held[worker]))
    next(
        nanny for nanny in client.cluster.workers.values() if nanny.worker_address == busiest
    ).process.process._process.kill()
    assert_same_maps(run.finish(), model.run(SCENARIO, to=2040))
    assert busiest not in client.nthreads()


def test_a_scheduler_without_workers_and_a_bad_address_are_named(monkeypatch):
    monkeypatch.setattr(link, "PATIENCE_SECONDS", 0.5)
    local = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    empty = LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None, scheduler_kwargs=local)
    with empty as cluster, pytest.raises(lucc.InputError, match=r"has no worker\. Start one with: dask worker"):
        link.connect(cluster.scheduler_address)
    with pytest.raises(lucc.InputError, match="No Dask scheduler answers at 'nonsense://'"):
        link.connect("nonsense://")


def test_a_published_method_is_not_cut_into_tiles(model, client):
    supplied = lucc.fit(model.study, potentials={"Urban": np.ones(model.study.grid.shape).cumsum(0)})
    with pytest.raises(lucc.InputError, match="Only the default method"):
        lucc.on_cluster(supplied, client)


def test_a_demand_by_zone_is_met_in_tiles_as_on_one_machine(tmp_path, client):
    write_raster(tmp_path / "halves.tif", np.uint8(1 + (np.indices((120, 120))[0] > 50)))
    study = lucc.open_study(write_valley(tmp_path, extra='[zones]\nhalves = "halves.tif"'))
    model, demand = lucc.fit(study), lucc.ZonalDemand.each(study, "halves", lambda zone: lucc.Markov(zone.history))
    tiled = lucc.on_cluster(model, client, tile_cells=8000)
    assert_same_maps(tiled.run(to=2030, demand=demand), model.run(to=2030, demand=demand))
