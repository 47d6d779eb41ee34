"""The dashboard's behaviour without a browser, as in a notebook: on a running event loop."""

import asyncio
import gc
import socket
import subprocess
import sys

import pandas as pd
import pytest
from builders import write_valley
from lucc_app import Dashboard, Validation
from lucc_app.serving.server import serve
from lucc_app.session.moment import Moment
from lucc_app.views.layers import ChangeLayer, CoverLayer
from lucc_app.views.pyramid import Window

import lucc_core as lucc


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return lucc.fit(lucc.open_study(write_valley(tmp_path_factory.mktemp("valley"), size=60)))


async def until(condition):
    async with asyncio.timeout(120):
        while not condition():
            await asyncio.sleep(0.01)


def test_setting_a_lever_ends_the_old_run_and_plays_the_new_one(model):
    async def session():
        dashboard = Dashboard(model, to=2040)
        dashboard.player.seconds_per_step = 0
        simulation, old_run = dashboard.simulation, dashboard.simulation.run
        await until(lambda: simulation.reached == 2025)
        dashboard.scenario.gdp = 12
        pd.testing.assert_frame_equal(simulation.plan.areas_km2, model.plan(lucc.Scenario(gdp=12), to=2040).areas_km2)
        years = []
        simulation.param.watch(lambda event: years.append(event.new.year), "shown")
        await until(lambda: not dashboard.player.playing)
        assert years == [2025, 2030, 2035, 2040]
        assert not old_run.finished
        assert (simulation.shown[:] == model.run(lucc.Scenario(gdp=12), to=2040).cover(2040)).all()

    asyncio.run(session())


def test_a_year_chosen_ahead_of_the_run_is_shown_when_it_is_reached(model):
    async def session():
        dashboard = Dashboard(model, to=2040)
        dashboard.player.param.update(playing=False, year=2035)
        assert dashboard.simulation.shown.year == 2020
        await until(lambda: dashboard.simulation.reached == 2040)
        assert (dashboard.simulation.shown.year, dashboard.simulation.shown.previous_year) == (2035, 2030)

    asyncio.run(session())


@pytest.mark.parametrize("cells_per_pixel", [1, 2.5, 9])
def test_a_year_drawn_band_by_band_is_its_whole_map(model, cells_per_pixel):
    run, legend, window = model.run(to=2040), model.study.legend, Window(7, 60, 13, 51)
    moment, cover = Moment(run, 2035), run.cover(2035)
    whole = CoverLayer(legend, cover.view), ChangeLayer(legend, model.study.start_cover.view, cover.view)
    for ours, right in zip((moment.cover_layer(), moment.change_layer()), whole, strict=True):
        assert (ours.draw(window, cells_per_pixel).values == right.draw(window, cells_per_pixel).values).all()


def test_a_scenario_that_cannot_run_is_explained_and_the_last_result_stays(model):
    async def session():
        dashboard = Dashboard(model)
        plan, message = dashboard.simulation.plan, dashboard.messages.__panel__()
        dashboard.scenario.horizon = 1990
        assert "must come after the last map" in message.object
        assert dashboard.simulation.plan is plan
        dashboard.scenario.horizon = 2033
        assert "must come after" not in message.object
        assert dashboard.player.years == [2020, 2025, 2030, 2033]

    asyncio.run(session())


def test_sessions_share_one_hindcast(model):
    async def sessions():
        views = [Validation(model.study), Validation(model.study)]
        await until(lambda: all(view.replay and view.replay.player.reached == 2020 for view in views))
        for view in views:
            view.replay.player.param.update(playing=False, year=2015)
        await until(lambda: all(view.replay.frame.year == 2015 for view in views))
        assert views[0].replay.frame is views[1].replay.frame

    asyncio.run(sessions())


def test_the_validation_tab_judges_the_model_on_show(model):
    async def session():
        own = lucc.fit(model.study, "bcs", settings={"epochs": 1})
        dashboard = Dashboard(own)
        dashboard.navigation.opened = "Validation"
        (validation,) = [view for view in gc.get_objects() if type(view) is Validation and view.recipe.method == "bcs"]
        await until(lambda: validation.replay)
        assert validation.replay.hindcast.model.settings == own.settings != lucc.METHODS["bcs"].settings()
        dashboard.choice.method = "default"
        await until(lambda: validation.replay and validation.replay.hindcast.model.method == "default")

    asyncio.run(session())


def test_a_forest_pattern_says_why_it_differs_from_a_number(model):
    async def session():
        dashboard = Dashboard(model)
        caption = dashboard.levers.__panel__()[-2][-1]
        assert "A pattern only pushes the trend" in caption.object
        dashboard.scenario.forest_cover = 30
        assert "target 30.0%, outcome 30.0%" in caption.object

    asyncio.run(session())


def test_a_missing_study_and_a_busy_port_fail_in_the_terminal(tmp_path):
    with pytest.raises(lucc.InputError, match="does not exist"):
        serve(str(tmp_path / "study.toml"), port=0, show=False)
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(lucc.InputError, match="Choose another port"):
        serve(str(write_valley(tmp_path, size=20)), port=taken.getsockname()[1], address="127.0.0.1", show=False)


def test_importing_the_package_does_not_import_panel():
    code = "import sys, lucc_app; print('panel' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
