"""What a room shares, and what it takes home, without a browser."""

import asyncio
import gc
import re
import socket
import sqlite3
import subprocess
import sys
import weakref
from contextlib import closing
from dataclasses import replace
from io import BytesIO
from threading import Event
from types import SimpleNamespace

import numpy as np
import pytest
from builders import write_valley
from hypothesis import given
from hypothesis import strategies as st
from lucc_app import Validation
from lucc_app.board import store
from lucc_app.board.store import Board
from lucc_app.home.link import from_query, is_whole, to_query
from lucc_app.home.pictures import animation_bytes, cover_layer, picture
from lucc_app.home.report import report_html
from lucc_app.serving import server
from lucc_app.session.sharing import shared_run, step_beyond
from lucc_app.session.simulation import Simulation
from lucc_app.tasks import shared_task
from PIL import Image, ImageColor

import lucc_core as lucc
from lucc_core import InputError, RunSettings, SavedScenario, Scenario

BASELINE = SavedScenario(Scenario())


@pytest.fixture(scope="module")
def study_file(tmp_path_factory):
    return write_valley(tmp_path_factory.mktemp("valley"), size=60)


@pytest.fixture(scope="module")
def model(study_file):
    return lucc.fit(lucc.open_study(study_file))


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.01)


def test_equal_scenarios_share_a_run_and_others_do_not(model):
    async def sessions():
        first, second, other = (Simulation(model, to=2040, seed=seed) for seed in (1, 1, 2))
        assert first.run is second.run is not other.run
        await until(lambda: second.reached >= 2025)
        first.scenario.gdp = 9
        await until(lambda: first.reached == second.reached == 2040)
        for each in (first, second):
            assert (each.run.cover(2040) == model.run(each.scenario, to=2040, seed=1).cover(2040)).all()
        first.scenario.gdp = "G2"
        assert first.run is second.run

    asyncio.run(sessions())


def test_first_maps_go_before_later_steps_and_a_run_that_nobody_holds_is_freed(model, monkeypatch):
    def begun(seed):
        return shared_run(model, model.plan(), demand=model.demand, seed=seed)

    async def sessions():
        busy, later, left, first = map(begun, range(10, 14))
        await step_beyond(later, 2020)
        order, go_on, advance = [], Event(), lucc.Run.advance

        def recorded(run):
            order.append(run.seed)
            if run.seed == 10:
                go_on.wait(60)
            return advance(run)

        monkeypatch.setattr(lucc.Run, "advance", recorded)
        turns = [step_beyond(busy, 2020)]
        await until(lambda: order)
        turns += [step_beyond(later, 2025), step_beyond(first, 2020), step_beyond(first, 2020)]
        step_beyond(left, 2020).cancel()
        await asyncio.sleep(0)
        go_on.set()
        await asyncio.gather(*turns)
        assert order == [10, 13, 11]
        return weakref.ref(first)

    run = asyncio.run(sessions())
    gc.collect()
    assert run() is None


def test_a_failed_task_is_tried_again_and_a_good_one_is_kept():
    answers = iter([None, 42])

    @shared_task("Trying", keep=1)
    def flaky():
        if (answer := next(answers)) is None:
            raise InputError("The disk is full.")
        return answer

    with pytest.raises(InputError, match="disk is full"):
        flaky().wait()
    assert flaky().wait() == flaky().wait() == 42


def test_a_replay_stops_when_nobody_watches_and_goes_on_for_the_next_visitor(model):
    async def sessions():
        view = Validation(model.study, seed=5)
        await until(lambda: view.replay)
        replay = view.replay._replay
        view.replay.close()
        await until(lambda: replay.task.done)
        again = Validation(model.study, seed=5)
        await until(lambda: again.replay and again.replay.player.reached == 2020)
        assert again.replay._replay is replay
        assert list(replay.frames) == replay.years

    asyncio.run(sessions())


def test_dispersal_is_idle_only_for_the_published_methods(model):
    async def session(method):
        other = model.on(model.study)
        other.method = method
        return "dispersal" in Simulation(other, to=2025).idle_levers

    assert [asyncio.run(session(method)) for method in ("learner", "potentials", "lcm")] == [False, False, True]


def test_a_scenario_that_cannot_run_is_not_restored(model):
    async def session():
        simulation = Simulation(model, scenario=Scenario(gdp=3), to=2025)
        with pytest.raises(InputError, match="no driver 'tide'"):
            simulation.restore(SavedScenario(Scenario(gdp=9, shift={"tide": 1}), RunSettings(seed=4)))
        assert (simulation.scenario.gdp, simulation.timing["seed"], simulation.problem) == (3, 0, "")
        simulation.restore(SavedScenario(Scenario(gdp=3), RunSettings(seed=4, to=2025)))
        assert simulation.run.seed == 4

    asyncio.run(session())


def test_every_address_of_the_machine_is_an_origin_only_when_it_listens_on_all(monkeypatch):
    cards = {"wifi": [SimpleNamespace(family=socket.AF_INET, address="192.0.2.7")]}
    monkeypatch.setattr(server.psutil, "net_if_addrs", lambda: cards)
    assert "192.0.2.7" in server.own_hosts("0.0.0.0")
    assert server.own_hosts("localhost") == ["localhost"]


@pytest.mark.parametrize("login", ["", "missing.json"])
def test_a_login_that_would_not_protect_is_refused(login):
    with pytest.raises(InputError, match="no password and no existing file"):
        server.serve("zhejiang", port=0, show=False, basic_auth=login)


@given(st.floats(-2, 20) | st.just("G4"), st.integers(0, 2**62), st.none() | st.floats(0, 1))
def test_a_link_restores_its_scenario(gdp, seed, cost):
    scenario = Scenario(gdp=gdp, rcp="rcp85", costs=None if cost is None else {"A & 谷": {"B": cost}})
    saved = SavedScenario(scenario, RunSettings(seed=seed, method="lcm"))
    opened, notes = from_query(to_query(saved) + "&utm_source=mail")
    assert (opened.scenario.digest, opened.run, notes) == (scenario.digest, saved.run, [])


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("?gdp=99", "gdp cannot be 99"),
        ("?seed=-1", "Use a whole number"),
        ("?more=abc", "cut short"),
        ("?method=os.system", "os.system"),
    ],
)
def test_a_bad_link_is_explained(query, message):
    with pytest.raises(InputError, match=message):
        from_query(query)


def test_a_link_never_opens_part_of_a_scenario_unannounced():
    assert "'gpd' is no setting" in from_query("?gpd=3")[1][0]
    totals = {2021 + row: {"A": area} for row, area in enumerate(np.random.default_rng(0).random(450).tolist())}
    query = to_query(SavedScenario(Scenario(totals=totals)))
    assert not is_whole(query)
    with pytest.raises(InputError, match="Ask for the scenario file"):
        from_query(query)


def test_two_processes_fill_one_board(tmp_path):
    code = """
import sys
from lucc_app.board.store import Board, SavedScenario
from lucc_core import Scenario
for gdp in range(15):
    Board(sys.argv[1], study="A").submit(f"{sys.argv[2]} {gdp}", SavedScenario(Scenario(gdp=gdp)))
"""
    writers = [subprocess.Popen([sys.executable, "-c", code, tmp_path / "board", name]) for name in "xy"]
    assert [writer.wait() for writer in writers] == [0, 0]
    board = Board(tmp_path / "board", study="A")
    found = {entry.name: board.scenario(entry).scenario.gdp for entry in board.entries()}
    assert found == {f"{name} {gdp}": gdp for name in "xy" for gdp in range(15)}
    assert Board(tmp_path / "board", study="B").entries() == []


def test_the_board_refuses_what_would_lose_or_outgrow_it(tmp_path, monkeypatch):
    board = Board(tmp_path / "board", study="A")
    entry = board.submit(" Ours ", BASELINE)
    for name, message in (("Ours", "already has"), (" ", "needs a name")):
        with pytest.raises(InputError, match=message):
            board.submit(name, BASELINE)
    monkeypatch.setattr(store, "MAX_ENTRIES", 1)
    with pytest.raises(InputError, match="is full"):
        board.submit("More", BASELINE)
    board.withdraw(entry)
    with pytest.raises(InputError, match="has been withdrawn"):
        board.scenario(entry)
    with closing(sqlite3.connect(board.path)) as database:
        database.execute("PRAGMA user_version = 2")
    with pytest.raises(InputError, match="newer LUCC Studio"):
        board.entries()
    board.path.write_text("Minutes of the last meeting")
    with pytest.raises(InputError, match="cannot be used"):
        board.submit("Ours", BASELINE)
    assert board.path.read_text() == "Minutes of the last meeting"


def test_a_picture_has_each_cell_in_its_place_and_colour(model):
    run = model.run(to=2030)
    colors = np.array([ImageColor.getrgb(color) for color in model.study.legend.colors] + [(255, 255, 255)])
    drawn = np.array(picture(model.study, cover_layer(run, 2030), pixels=600))[5::10, 5::10]
    assert (drawn == colors.take(run.cover(2030), axis=0, mode="clip")).all()


def test_names_stay_text_and_synthetic_results_say_so(model):
    study = replace(model.study, name="<script>x</script>", credit="<img src=//a> Agency", synthetic=True)
    run = model.on(study).run(Scenario(gdp=4.5, costs={"Forest": {"Urban": 1}}), to=2030)
    page = report_html(run)
    for text in ("&lt;script&gt;", "&gt; Agency", study.notice, "4.5 (% a year)", "Forest (Urban: 1", "No verdict"):
        assert text in page
    assert "<script" not in page
    assert set(re.findall(r'(?:src|href)="(\w+)', page)) == {"data"}
    with Image.open(BytesIO(animation_bytes(run))) as animation:
        for frame in range(3):
            animation.seek(frame)
            red, _, blue = np.array(animation.convert("RGB"), int)[-64:-38].T
            assert (red - blue > 80).sum() > 200, "the notice's orange"
