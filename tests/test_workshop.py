"""The workshop's views without a browser, as in a notebook: on a running event loop."""

import asyncio

import numpy as np
import pyproj
import pytest
from builders import write_valley
from lucc_app import Dashboard
from lucc_app.compare import Pins
from lucc_app.compare.pins import MAX_PINS
from lucc_app.dashboard import VIEWS
from lucc_app.views.basemap import Basemap
from lucc_app.views.indicators import tiles_markup

import lucc_core as lucc


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return lucc.fit(lucc.open_study(write_valley(tmp_path_factory.mktemp("valley"), size=60)))


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.01)


@pytest.fixture
def opening(monkeypatch):
    """Opens a tab of a dashboard, and returns its view."""
    built = {}
    for label, build in list(VIEWS.items()):
        monkeypatch.setitem(VIEWS, label, lambda board, label=label, build=build: built.setdefault(label, build(board)))

    def open_tab(dashboard, label):
        dashboard.navigation.opened = label
        return built[label]

    return open_tab


def test_pins_are_copies_and_none_is_replaced():
    pins, scenario = Pins(), lucc.Scenario(gdp=2)
    assert [pins.add("Ours", scenario), pins.add(" Ours ", scenario)] == ["Ours", "Ours"]
    scenario.gdp = 5
    assert pins.add("Ours", scenario) == "Ours 2" and pins.scenarios["Ours"].gdp == 2 and not Pins().scenarios
    with pytest.raises(lucc.InputError, match="Remove one under Compare"):
        for number in range(MAX_PINS):
            pins.add(str(number), scenario)


def test_compare_gives_the_figures_of_plain_runs_and_rests_while_hidden(model, opening):
    async def session():
        dashboard = Dashboard(model, to=2035, seed=7)
        dashboard.pins.add("Fast", lucc.Scenario.preset("fast"))
        view = opening(dashboard, "Compare")
        await until(lambda: len(view.table) == 2)
        assert (
            view.runs["Fast"].cover(2035) == model.run(lucc.Scenario.preset("fast"), to=2035, seed=7).cover(2035)
        ).all()
        dashboard.navigation.opened = "Scenario"
        dashboard.pins.add("Slow", lucc.Scenario.preset("slow"))
        await asyncio.sleep(0.5)
        assert "Slow" not in view.runs
        dashboard.navigation.opened = "Compare"
        await until(lambda: list(view.table.index) == ["Now", "A: Fast", "B: Slow"])

    asyncio.run(session())


def test_edits_of_costs_matrix_and_totals_reach_the_plan(model, opening):
    async def session():
        dashboard = Dashboard(model, to=2035)
        view, scenario = opening(dashboard, "Assumptions"), dashboard.scenario
        for sheet, text in (("costs", "0.5"), ("matrix", "1,5"), ("matrix", "0.25")):
            view.sheet = sheet
            view.edit(2, 1, text)
        await until(lambda: scenario.matrix)
        assert (scenario.costs, scenario.matrix) == ({"Cropland": {"Urban": 0.5}}, {"Cropland": {"Urban": 0.0025}})
        assert "Your edits" in dashboard.levers.__panel__()[-2][-1].object
        scenario.matrix, view.sheet = None, "totals"
        last = dashboard.simulation.plan.areas_km2.loc[2035]
        view.edit(1, 1, f"{last.Urban:.2f}")
        await until(lambda: scenario.totals)
        assert dashboard.simulation.plan.areas_km2.Urban[[2030, 2035]].tolist() == pytest.approx(
            [last.Urban] * 2, abs=0.02
        )

    asyncio.run(session())


def test_a_model_of_supplied_potentials_opens_under_its_own_name(model):
    async def session():
        own = lucc.fit(model.study, potentials={"Urban": np.random.default_rng(0).random(model.study.grid.shape)})
        dashboard = Dashboard(own, to=2030)
        await until(lambda: dashboard.simulation.reached == 2030)
        assert dashboard.choice.param.method.names["Your own potentials"] == dashboard.choice.method
        for method in ("default", "potentials"):
            dashboard.choice.method = method
            await until(lambda method=method: dashboard.simulation.model.method == method)
        assert dashboard.simulation.model is own

    asyncio.run(session())


def test_the_area_chart_ends_on_the_areas_that_ann_ca_gave(model):
    async def session():
        dashboard = Dashboard(lucc.fit(model.study, "ann-ca"), to=2060)
        run = dashboard.simulation.run
        await until(lambda: run.finished)
        km2 = run.areas.pivot(index="year", columns="code", values="area_km2").to_numpy()
        assert not np.allclose(run.plan.areas_km2, km2, atol=0.05)
        await until(lambda: np.allclose(dashboard.areas.table, km2))

    asyncio.run(session())


def test_tiles_give_the_runs_figures_and_no_carbon_without_a_table(model):
    run = model.run(to=2030)
    tiles, built_km2 = tiles_markup(run, 2030), lucc.consequences(run).urban_growth_km2[2030]
    assert f"<b>+{built_km2:.3g}</b> km²" in tiles and "Carbon" not in tiles


def test_a_basemap_tile_lies_where_its_corner_does():
    tiles = Basemap("{z}/{x}/{y}").tiles("EPSG:32650", (500_000, 3_390_000, 510_000, 3_400_000))
    zoom, x, y = map(int, tiles["url"][0].split("/"))
    corner = 360 * x / 2**zoom - 180, np.degrees(np.arctan(np.sinh(np.pi * (1 - 2 * y / 2**zoom))))
    expected = pyproj.Transformer.from_crs(4326, 32650, always_xy=True).transform(*corner)
    assert (tiles["left"][0], tiles["top"][0]) == pytest.approx(expected, abs=0.01)
    assert min(tiles["left"]) < 500_000 and max(tiles["left"]) > 510_000 and len(tiles["url"]) < 60
    with pytest.raises(lucc.InputError, match="no address of tiles"):
        Basemap("tiles.png")
