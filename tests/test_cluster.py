import gc
from contextlib import contextmanager

import dask
import numpy as np
import pytest
from affine import Affine
from builders import CLASSES, valley, write_raster, write_study, write_valley, write_zarr_study
from distributed import Client, LocalCluster
from lucc_app.cli import main
from shapely import box

import lucc_core as lucc
from lucc_core.allocation import texture
from lucc_core.cluster import client as link
from lucc_core.cluster import margin

SCENARIO = lucc.Scenario(rcp="rcp85", gdp="G4", shift={"elevation": -0.5})


@contextmanager
def local_cluster(**options):
    options |= {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": "127.0.0.1:0"}
    options["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster, Client(cluster) as client:
        yield client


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
    with local_cluster() as client:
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


def test_your_process_holds_no_map_and_gathers_few_cells(study_file, client, monkeypatch):
    monkeypatch.setattr(margin, "_SPARE_CELLS", 2)
    gathered, settle = [], margin.settle
    monkeypatch.setattr(margin, "settle", lambda offers, quotas: gathered.append(offers) or settle(offers, quotas))
    study = lucc.open_study(study_file)
    run = lucc.on_cluster(lucc.fit(study), client, tile_cells=20_000).run(SCENARIO, to=2030)
    changed = run.transitions.query("to_year - from_year == 5 and from_code != to_code").cells.sum()
    assert 0 < sum(offers.bids.size for offers in gathered) < changed / 10
    assert run.crosstab(2030, 2025).cells.sum() == study.history.start.cells.sum()
    assert "<img" in run._repr_html_()
    assert "start_cover" not in vars(study)
    assert "whole" not in vars(run.plan.constraints.zoning)


def test_cells_of_unequal_area_and_drawings_give_the_maps_of_one_machine(tmp_path, client, monkeypatch):
    monkeypatch.setattr(margin, "_SPARE_CELLS", 1)
    degrees = {"transform": Affine(0.1, 0, 20, 0, -0.1, 65), "crs": "EPSG:4326"}
    model = lucc.fit(lucc.open_study(write_valley(tmp_path, **degrees)))
    scenario = SCENARIO.changed(drawings=(lucc.Drawing(kind="protect", geometry=box(22, 56, 27, 61), name="Park"),))
    tiled = lucc.on_cluster(model, client, tile_cells=3000)
    assert_same_maps(tiled.run(scenario, to=2030), model.run(scenario, to=2030))


def test_a_study_larger_than_the_workers_memory_goes_from_zarr_to_zarr(model, tmp_path):
    maps, drivers = valley(size=301)
    maps, drivers = ({key: np.tile(np.float64(one), (16, 16)) for key, one in part.items()} for part in (maps, drivers))
    limit = 800e6
    assert sum(values.nbytes for values in (*maps.values(), *drivers.values())) > limit
    large = model.on(lucc.open_study(write_zarr_study(tmp_path, maps, drivers, extra=CLASSES)))
    del maps, drivers
    # A worker that paused could wait for ever. This way, one that passes the limit is killed, and the test fails.
    memory = {"distributed.worker.memory.pause": False, "distributed.worker.memory.target": 0.05}
    with dask.config.set(memory), local_cluster(memory_limit=limit) as client:
        workers = set(client.nthreads())
        run = lucc.on_cluster(large, client, tile_cells=1 << 20).prepare().start(large.plan(to=2025))
        assert all(client.run(lambda dask_worker: dask_worker.data.spilled_total.memory).values())
        lucc.write_run(run.finish(), tmp_path / "run", format="zarr")
        assert set(client.nthreads()) == workers
    expected = large.run(to=2025)
    assert_same_maps(lucc.open_run(tmp_path / "run"), expected)

    # The run outlives its cluster, and takes its files with it.
    assert_same_maps(lucc.open_run(lucc.write_run(run, tmp_path / "later", format="zarr")), expected)
    kept = run.course.replay.folder
    del run
    gc.collect()
    assert not kept.exists()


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
    common = ["run", str(study_file), "--to", "2030", "--runs", "2", "--format", "cog", "--out"]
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
