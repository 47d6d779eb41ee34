import numpy as np
import pytest
from builders import write_raster, write_study

import lucc_core as lucc
from lucc_core.saving.scenario_file import open_scenario
from lucc_core.simulation.conditions import changed_drivers, idle_levers

DRIVERS = """
heat = { path = "ten.tif", warming = true }
rain = { path = "ten.tif", futures = { rcp85 = { 2035 = "thirty.tif" } } }
soil = { path = "ten.tif", categorical = true }
height = "ten.tif"
"""


@pytest.fixture
def study(tmp_path):
    write_raster(tmp_path / "ten.tif", np.full((1, 2), 10, np.float32))
    write_raster(tmp_path / "thirty.tif", np.full((1, 2), 30, np.float32))
    return lucc.open_study(write_study(tmp_path, {2005: [[1, 2]], 2015: [[1, 2]]}, extra=DRIVERS))


def values(study, scenario, year):
    return {name: layer.read(slice(0, 1))[0, 0] for name, layer in changed_drivers(study, scenario, year).items()}


def test_drivers_follow_rasters_warming_and_shifts(study):
    scenario = lucc.Scenario(rcp="rcp85", horizon=2055, shift={"height": -2})
    assert values(study, scenario, 2015) == {}
    # Half way to the raster of 2035, a quarter of the way to the horizon, and the 2020s are 0.3 °C warmer.
    assert values(study, scenario, 2025) == pytest.approx({"heat": 10.3, "rain": 20, "height": 9.5})
    assert values(study, scenario, 2075) == pytest.approx({"heat": 12.41, "rain": 30, "height": 8})


def test_a_pathway_without_its_rasters_is_reported(study):
    assert "none for rcp26" in lucc.plan_run(study, lucc.Scenario(rcp="rcp26"), to=2020).limits[0]


def test_the_climate_lever_is_not_idle_where_it_moves_a_driver(study):
    assert set(idle_levers(study, lucc.Markov(study.history))) == {"population", "gdp", "technology", "forest_cover"}


def test_shifts_as_typed_and_in_a_file(tmp_path):
    (tmp_path / "sea.toml").write_text("[shift]\nheight = -0.5\nheat = 1")
    scenario = open_scenario(tmp_path / "sea.toml").with_text("shift.heat", "−1,5")
    assert lucc.Scenario(**scenario.settings).shift == {"height": -0.5, "heat": -1.5}


@pytest.mark.parametrize(
    ("key", "text", "message"),
    [
        ("shift.hieght", "1", "Did you mean 'height'"),
        ("shift.soil", "1", "is categorical"),
        ("shift.height", "1 m", "Use a number in the driver's own unit"),
        ("shift.height", "nan", "cannot be nan"),
        ("shift", "1", "Name a driver and an amount"),
    ],
)
def test_bad_shifts_are_refused(study, key, text, message):
    with pytest.raises(lucc.InputError, match=message):
        lucc.plan_run(study, lucc.Scenario().with_text(key, text))
