"""What every method must do, whatever its rule."""

import numpy as np
import pandas as pd
import pytest
from affine import Affine
from builders import CLASSES, make_study, valley, write_raster, write_study, write_valley

import lucc_core as lucc
from lucc_core.kernels import parallel

PUBLISHED = ["bcs", "ann-ca", "lcm"]
QUICK = {"bcs": {"samples": 3000, "epochs": 5}, "ann-ca": {"epochs": 15}, "lcm": {"samples": 300}}
URBAN, WATER, CROPLAND, FOREST = range(4)
RULES = """
[restrictions]
park = { path = "zones.tif", values = [0] }
belt = { path = "zones.tif", values = [1], bars = ["Urban"] }
[rules]
forbidden = [["Urban", "*"], ["Forest", "Urban"]]
"""


def quick_fit(study, method, **options):
    return lucc.fit(study, method, settings=QUICK.get(method), **options)


def totals(study, year, **gains_km2):
    areas = study.history.areas_km2.iloc[[-1]].reset_index(drop=True)
    return lucc.TotalsTable(
        areas.add(pd.Series(gains_km2).reindex(areas.columns, fill_value=0)).assign(year=year), study.history
    )


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return lucc.open_study(write_valley(tmp_path_factory.mktemp("valley")))


@pytest.fixture(scope="module", params=["metres", "degrees"])
def ruled(request, tmp_path_factory):
    degrees = {"crs": "EPSG:4326", "transform": Affine(0.1, 0, 10, 0, -0.1, 60)} if request.param == "degrees" else {}
    folder, zones = tmp_path_factory.mktemp("ruled"), np.uint8(np.indices((120, 120))[1] // 10 % 4)
    write_raster(folder / "zones.tif", zones, **degrees)
    return lucc.open_study(write_valley(folder, extra=RULES, **degrees)), zones


@pytest.mark.parametrize("given_totals", [True, False])
@pytest.mark.parametrize("method", PUBLISHED)
def test_rules_and_totals_hold(ruled, method, given_totals):
    study, zones = ruled
    share = study.history.start.km2.sum() / 100
    demand = totals(study, 2035, Urban=6 * share, Water=share, Cropland=-9 * share, Forest=2 * share)
    run = quick_fit(study, method).run(to=2035, demand=demand if given_totals else None)
    start, cell_km2 = study.start_cover, study.dataset.cell_area.values
    for year in run.years[1:]:
        after = run.cover(year)
        changed = after != start
        assert changed.any()
        assert not changed[(zones == 0) | (start == URBAN) | (start == 255)].any()
        assert not (changed & (after == URBAN))[(zones == 1) | (start == FOREST)].any()
        if given_totals:
            areas = np.bincount(after[start != 255], cell_km2[start != 255])
            tolerance = 1e-9 if study.grid.areas.uniform else cell_km2.max()
            assert areas == pytest.approx(run.plan.areas_km2.loc[year].values, abs=tolerance)


@pytest.mark.parametrize("method", PUBLISHED)
def test_a_class_that_is_nowhere_yet_still_gets_its_total(tmp_path, method):
    maps, drivers = valley(60)
    study = make_study(tmp_path, maps, drivers=drivers, extra=CLASSES + '5 = "Solar"')
    run = quick_fit(study, method).run(demand=totals(study, 2025, Solar=0.5, Forest=-0.5))
    assert (run.cover(2025) == 4).sum() == 50


@pytest.mark.parametrize("method", PUBLISHED)
def test_a_study_without_drivers_roles_or_change_runs(tmp_path, method):
    cover = np.uint8(np.indices((20, 20))[0] // 7)
    run = quick_fit(make_study(tmp_path, {2000: cover, 2010: cover}), method).run(to=2020)
    np.testing.assert_array_equal(run.cover(2020), cover)


@pytest.mark.parametrize("method", PUBLISHED)
def test_the_seed_decides_the_map_and_the_threads_do_not(tmp_path, monkeypatch, method):
    monkeypatch.setattr(lucc.study.grid.Grid, "strips", property(lambda grid: parallel.strips(*grid.shape, cells=3000)))
    study = lucc.open_study(write_valley(tmp_path, seed=3))
    model, maps = quick_fit(study, method), []
    for threads, seed in (1, 0), (3, 0), (3, 1):
        monkeypatch.setattr(parallel, "thread_count", lambda threads=threads: threads)
        maps.append(model.on(study).run(to=2030, seed=seed).cover(2030))
    np.testing.assert_array_equal(maps[0], maps[1])
    assert (maps[1] != maps[2]).any()


@pytest.mark.parametrize("method", PUBLISHED)
def test_a_fit_is_cached(study, monkeypatch, method):
    model = quick_fit(study, method)
    monkeypatch.setattr(type(model), "learn", None)
    assert quick_fit(study, method).digest == model.digest


def test_a_cached_fit_follows_the_names_in_its_transitions(tmp_path):
    path, settings = write_valley(tmp_path), {"samples": 300, "transitions": [("Forest", "Cropland")]}
    first = lucc.fit(lucc.open_study(path), "lcm", settings=settings)
    swapped = path.read_text().replace('"Forest"', '"?"').replace('"Cropland"', '"Forest"').replace('"?"', '"Cropland"')
    path.write_text(swapped)
    np.testing.assert_array_equal(lucc.fit(lucc.open_study(path), "lcm", settings=settings).selected, first.selected.T)


@pytest.mark.parametrize("method", PUBLISHED)
def test_the_soft_potential_joins_those_of_the_classes(study, method):
    model = quick_fit(study, method)
    staying = np.nanprod([1 / (1 + np.exp(model.potential(land).astype(float))) for land in range(4)], axis=0)
    expected = np.where(study.start_cover == 255, np.nan, 1 - staying)
    np.testing.assert_allclose(model.soft_potential(), expected, rtol=1e-4, atol=1e-9)


def test_a_window_of_the_density_is_that_of_the_whole(study, monkeypatch):
    density = lucc.change_density(quick_fit(study, "lcm").run(to=2025), radius=9)
    whole = density.copy().values
    monkeypatch.setattr(type(study.grid), "strips", property(lambda grid: parallel.strips(*grid.shape, cells=1500)))
    np.testing.assert_array_equal(density[:, 5:70:3, 10:], whole[:, 5:70:3, 10:])


@pytest.mark.parametrize("method", PUBLISHED)
def test_the_potential_finds_where_towns_grow(study, method):
    odds = lucc.fit(study.until(2010), method, settings={"epochs": 10} if method == "bcs" else None).potential(URBAN)
    before, after = study.cover(2010), study.cover(2020)
    assert np.isnan(odds[(before == URBAN) | (before == 255)]).all()
    built, spared = odds[(before == CROPLAND) & (after == URBAN)], odds[(before == CROPLAND) & (after != URBAN)]
    assert (built[:, None] > spared).mean() > 0.85


@pytest.mark.parametrize("method", PUBLISHED)
def test_shifts_and_warming_move_the_change(tmp_path, method):
    maps, drivers = valley()
    path = write_study(tmp_path, maps, drivers=drivers, extra=CLASSES)
    path.write_text(path.read_text().replace('"access.tif"', '{ path = "access.tif", warming = true }'))
    model = quick_fit(study := lucc.open_study(path), method)
    demand = totals(study, 2060, Urban=8, Forest=-8)
    scenarios = [{"rcp": "rcp26"}, {"rcp": "rcp85"}, {"rcp": "rcp26", "shift": {"elevation": -3}}]
    cool, warm, sunk = (model.run(lucc.Scenario(**levers), demand=demand, step=20).cover(2060) for levers in scenarios)
    assert (cool != warm).any()
    assert (cool != sunk).any()


@pytest.mark.parametrize(
    ("method", "settings", "message"),
    [
        ("annca", None, "Did you mean 'ann-ca'"),
        ("bcs", {"epoch": 3}, "Did you mean 'epochs'"),
        ("bcs", {"samples": "many"}, "samples cannot be 'many'"),
        ("ann-ca", {"sample_share": 10}, "sample_share cannot be 10"),
        ("bcs", {"samples": 1}, "cells to train on"),
        ("lcm", lucc.Settings(), "give it a LcmSettings"),
        ("lcm", {"transitions": [("Water", "Forest")]}, "Water to Forest cannot be modelled"),
    ],
)
def test_bad_methods_and_settings_are_refused(study, method, settings, message):
    with pytest.raises(lucc.InputError, match=message):
        lucc.fit(study, method, settings=settings)
