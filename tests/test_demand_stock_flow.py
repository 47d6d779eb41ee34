import sys

import numpy as np
import pytest
from builders import CLASSES, make_study

import lucc_core as lucc

pytest.importorskip("pysd")

VENSIM = {
    "Urban": "INTEG(building, 99)",
    "Cropland": "INTEG(-building, 99)",
    "building": "rate * Cropland",
    "rate": "0.1",
    "INITIAL TIME": "2005",
    "FINAL TIME": "2030",
    "TIME STEP": "1",
    "SAVEPER": "1",
}
XMILE = """<?xml version="1.0" encoding="utf-8"?>
<xmile version="1.0" xmlns="http://docs.oasis-open.org/xmile/ns/XMILE/v1.0">
<sim_specs time_units="Years"><start>0</start><stop>20</stop><dt>1</dt></sim_specs>
<model><variables>
<stock name="Urban"><eqn>99</eqn><inflow>building</inflow></stock>
<stock name="Cropland"><eqn>99</eqn><outflow>building</outflow></stock>
<flow name="building"><eqn>0.1 * Cropland</eqn></flow>
</variables></model></xmile>"""


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    cover = np.repeat(np.uint8([1, 2, 3, 4]), [100, 100, 1000, 400]).reshape(40, 40)
    return make_study(tmp_path_factory.mktemp("study"), {2000: cover, 2010: cover}, extra=CLASSES)


def vensim(folder, changes=None, time_unit="Year"):
    equations = VENSIM | (changes or {})
    lines = [f"{name} = {text}\n\t~\t{time_unit * ('TIME' in name)}\n\t~\t|\n" for name, text in equations.items()]
    (path := folder / "land.mdl").write_text("\n".join(["{UTF-8}", *lines]))
    return path


@pytest.mark.parametrize("kind", ["vensim", "xmile"])
def test_the_model_starts_from_the_map(study, tmp_path, kind):
    path = vensim(tmp_path) if kind == "vensim" else tmp_path / "land.xmile"
    if kind == "xmile":
        path.write_text(XMILE)
    areas = lucc.plan_run(study, demand=lucc.StockFlowModel(path, study.history)).areas_km2
    assert areas.index.tolist() == [2010, 2015, 2020, 2025, 2030]
    assert areas.loc[2015].values == pytest.approx([11 - 10 * 0.9**5, 1, 10 * 0.9**5, 4], abs=0.01)
    assert list(tmp_path.iterdir()) == [path]


def test_each_step_starts_from_the_areas_that_it_is_given(study, tmp_path):
    demand = lucc.StockFlowModel(vensim(tmp_path), study.history, parameters={"rate": 0.5})
    request = demand.project(lucc.Scenario())
    assert request(2010, 2011, np.array([1, 1, 10, 4])).areas_km2 == pytest.approx([6, 1, 5, 4])
    assert request(2011, 2012, np.array([3, 1, 8, 4])).areas_km2 == pytest.approx([7, 1, 4, 4])


def test_feeding_the_map_back_keeps_the_memory_of_a_smooth(study, tmp_path):
    changes = {"building": "rate * SMOOTH(Cropland, 2)", "Cropland": "INTEG(-building, 10)", "INITIAL TIME": "2010"}
    request = lucc.StockFlowModel(vensim(tmp_path, changes), study.history).project(lucc.Scenario())
    request(2010, 2011, np.array([1, 1, 10, 4]))
    assert request(2011, 2012, np.array([9, 1, 2, 4])).areas_km2 == pytest.approx([10, 1, 1, 4])


def test_variables_and_units_can_be_named(study, tmp_path):
    path = vensim(tmp_path, {"Tree cover": "INTEG(-100, 0)", "rate": "0"})
    demand = lucc.StockFlowModel(path, study.history, unit="ha", variables={"Forest": "tree_cover"})
    assert demand.project(lucc.Scenario())(2010, 2012, np.array([1, 1, 10, 4])).areas_km2 == pytest.approx(
        [1, 3, 10, 2]
    )


@pytest.mark.parametrize(
    ("changes", "time_unit", "message"),
    [
        ({}, "Month", "counts time in 'Month'"),
        ({"INITIAL TIME": "2015"}, "Year", "must start by 2010"),
        ({"TIME STEP": "2"}, "Year", "No time step"),
        ({"building": "5"}, "Year", "gives Cropland -15 km2 in 2015"),
        ({"Cropland": "INTEG(0, 99)", "rate": "1"}, "Year", "but the mapped area is 16"),
        ({"rate": "0.1 +* ("}, "Year", "cannot be read"),
    ],
)
def test_bad_models(study, tmp_path, changes, time_unit, message):
    with pytest.raises(lucc.InputError, match=message):
        lucc.plan_run(study, demand=lucc.StockFlowModel(vensim(tmp_path, changes, time_unit), study.history))


def test_without_pysd_the_package_is_named(study, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pysd", None)
    with pytest.raises(lucc.InputError, match="pip install pysd"):
        lucc.StockFlowModel(vensim(tmp_path), study.history)
