"""A workshop, in Chromium. The tests share one tab, and each leaves the scenario as it found it."""

import io
import json
import os
import re
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import numpy as np
import pytest
from browser import Visit, press, served, shown, table_of
from builders import CLASSES, valley, write_raster, write_study
from PIL import Image
from playwright.sync_api import expect

MARKUP = "<i>$$x$$ &amp;"
PLOTS_FIT = """lucc.models().filter((m) => m.type == 'Figure').map((m) => Bokeh.index.find_one(m))
    .every((view) => !view.el.offsetHeight || Math.abs(view.el.offsetHeight - view.layout.bbox.height) < 2)"""
LINKED_PICTURE_METRES = """lucc.models()
    .filter((m, _, all) => m.type == 'Figure' && all.some((other) => other != m && other.x_range == m.x_range))
    .map((m) => m.renderers.find((r) => r.glyph?.type == 'Image').data_source.data.dh[0])"""


@pytest.fixture(scope="module")
def tiles():
    """A tile server on the loopback interface. `asked` lists its requests, and while `down` it refuses them."""
    picture = io.BytesIO()
    Image.new("RGB", (256, 256), "grey").save(picture, "PNG")

    class Tile(BaseHTTPRequestHandler):
        def do_GET(self):
            server.asked.append(self.path)
            self.send_response(503 if server.down else 200)
            self.send_header("Access-Control-Allow-Origin", "*")
            self.end_headers()
            self.wfile.write(b"" if server.down else picture.getvalue())

    with ThreadingHTTPServer(("127.0.0.1", 0), Tile) as server:
        server.asked, server.down = [], False
        Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def visit(tmp_path_factory, tiles, tabs):
    folder, (maps, drivers) = tmp_path_factory.mktemp("valley"), valley(60)
    write_raster(folder / "halves.tif", np.tile(np.uint8([1, 2]).repeat(30), (60, 1)))
    (folder / "halves.csv").write_text(f"code,name\n1,{MARKUP}\n2,East\n")
    (folder / "carbon.csv").write_text("code,above\n1,0\n2,0\n3,10\n4,100\n")
    zones = '[zones]\nhalves = { path = "halves.tif", names = "halves.csv" }'
    study = write_study(folder, maps, drivers=drivers, top='carbon = "carbon.csv"', extra=CLASSES + zones)
    basemap = {"LUCC_BASEMAP": f"http://localhost:{tiles.server_port}/{{z}}/{{x}}/{{y}}.png"}
    with served(study, env=os.environ | basemap | {"LUCC_BASEMAP_CREDIT": "Test tiles"}) as url:
        visit = Visit(tabs, url)
        visit.wait_for_map()
        visit.page.set_default_timeout(60_000)
        yield visit


@pytest.fixture
def page(visit):
    yield visit.page
    problems, visit.problems[:] = list(visit.problems), []
    assert problems == []


def tap(page, *places):
    box = page.locator(".drawing .bk-events").bounding_box()
    for across, down in places:
        page.mouse.click(box["x"] + across * box["width"], box["y"] + down * box["height"])


def test_the_first_screen_has_tiles_and_a_basemap_only_on_request(visit, page, tiles):
    expect(page.locator(".tiles dt")).to_have_text(["Forest cover", "Farmland lost", "Urban growth", "Carbon stock"])
    assert page.evaluate("document.documentElement.scrollHeight") <= 768 and tiles.asked == []
    tiles.down = True
    with page.expect_response(re.compile(r"/\d+/\d+/\d+\.png")):
        page.get_by_label("Basemap").check()
    expect(shown(page, "Basemap: Test tiles")).to_be_visible()
    press(page, "Change")
    page.get_by_role("heading", name="Change from 2020").wait_for()
    page.get_by_label("Basemap").uncheck()
    page.wait_for_function("lucc.source('url').data.url.length == 0")
    tiles.down = False
    with page.expect_response(lambda response: response.url.endswith(".png") and response.ok):
        page.get_by_label("Basemap").check()
    page.get_by_label("Basemap").uncheck()
    visit.problems[:] = [problem for problem in visit.problems if "503" not in problem]


def test_drawings_are_added_refused_and_removed(page):
    press(page, "Plan")
    page.wait_for_function("lucc.source('easts')")
    tap(page, (0.3, 0.2), (0.7, 0.8), (0.7, 0.2), (0.3, 0.8))
    shown(page, "4 points").wait_for()
    press(page, "Add to plan")
    expect(page.get_by_role("alert")).to_contain_text("does not cross itself")
    press(page, "Undo")
    page.wait_for_function("lucc.models().some((m) => m.data?.east?.length == 3)")
    page.get_by_label("Name").fill(MARKUP)
    press(page, "Add to plan")
    shown(page, "the plan prevents").wait_for()
    moved = table_of(page, "displacement").set_index("class")
    assert moved.prevented_km2["Urban"] == pytest.approx(moved.displaced_km2["Urban"]) and moved.prevented_km2.sum() > 0
    press(page, "Displaced change")
    shown(page, "Change moved here").wait_for()

    press(page, "Road", "Upload")
    shown(page, "A GeoJSON file of lines").wait_for()
    road = {"type": "LineString", "coordinates": [[117.01, 30.69], [117.05, 30.72]]}
    for content, answer in (
        ("{", "not valid JSON"),
        (" " * 2_000_001, "larger than 2 MB"),
        (json.dumps(road), "Road, from 2025"),
    ):
        file = {"name": "Bypass.geojson", "mimeType": "application/json", "buffer": content.encode()}
        page.get_by_label("File to upload").set_input_files(file)
        shown(page, answer).wait_for()
    press(page, "Favour", "Study's zones")
    page.get_by_label("East").check()
    press(page, "Add to plan")
    page.wait_for_function("lucc.source('easts').data.easts.length == 3")
    for name in (MARKUP, "Bypass", "East"):
        press(page, f"Remove {name}")
        expect(page.get_by_role("button", name=f"Remove {name}")).to_have_count(0)
    shown(page, "Nothing yet").wait_for()


def test_a_pinned_scenario_is_compared_with_the_goal_that_was_applied(page):
    press(page, "Compare")
    page.get_by_placeholder("Name this scenario").fill(MARKUP)
    page.keyboard.press("Enter")
    shown(page, "share seed 0").wait_for()
    page.wait_for_function(PLOTS_FIT)
    press(page, "Plan", "Work backwards")
    page.get_by_label("Land", exact=True).select_option(label="Forest")
    page.get_by_label("Amount").fill("110")
    page.keyboard.press("Enter")
    today_km2 = (valley(60)[0][2020] == 4).sum() / 100
    shown(page, f"of Forest in 2090, against a goal of {1.1 * today_km2:.1f} km²").wait_for()
    shown(page, "It can be reached").wait_for()
    press(page, "Set the levers")
    shown(page, "The goal is met already").wait_for()

    press(page, "Compare")
    expect(page.get_by_role("row", name="Now")).to_contain_text("Baseline, ")
    table = table_of(page, "listing").set_index("scenario")
    assert table["Forest (km²)"]["Now"] >= 1.1 * today_km2 - 0.02 > table["Forest (km²)"][f"A: {MARKUP}"]
    page.locator(".divider .noUi-handle").press("ArrowRight")
    expect(page.locator(".over")).to_have_css("clip-path", re.compile("51%"))
    press(page, "Side by side")
    expect(page.locator(".over")).to_have_count(0)
    page.locator(".half .bk-events").last.hover()
    assert page.evaluate(LINKED_PICTURE_METRES) == [6000, 6000]
    for _ in range(3):
        page.mouse.wheel(0, -120)
    page.wait_for_function(f"{LINKED_PICTURE_METRES}.every((metres) => metres < 6000)")
    press(page, "Difference")
    shown(page, f"Changes only in A: {MARKUP}").wait_for()
    press(page, f"Remove {MARKUP}", "Baseline")
    shown(page, "Pin this scenario").wait_for()


def test_consequences_sort_by_district_and_replicates_give_a_spread(page):
    press(page, "Consequences")
    names = page.get_by_role("rowheader")
    expect(names).to_have_text([MARKUP, "East"])
    press(page, "Zone ↕")
    press(page, "Zone ▲")
    expect(names).to_have_text(["East", MARKUP])
    assert table_of(page, "carbon_change_t").carbon_change_t.iloc[-1] < 0

    press(page, "How sure?")
    page.get_by_label("Runs").select_option(label="5")
    press(page, "Run replicates")
    shown(page, "The 5 runs differ").wait_for()
    page.get_by_role("heading", name="How often each cell has changed by 2090").wait_for()
    bands = table_of(page, "area_bands").query("year == 2090 and name == 'Urban'")
    assert (bands.high_km2 > bands.low_km2).all() and len(bands) == 1
    assert table_of(page, "lever_ranking").effect_km2.is_monotonic_decreasing


def test_an_assumption_is_edited_refused_and_reset(page):
    press(page, "Model")
    entry = page.get_by_label("Part of the past trend that is left")
    entry.fill("1.5")
    entry.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("at most 1")
    expect(entry).to_have_value("0.97")
    before = table_of(page, "areas")
    entry.fill("0.5")
    entry.press("Enter")
    shown(page, "Edited: coefficients").wait_for()
    assert table_of(page, "areas").Urban.iloc[-1] < before.Urban.iloc[-1]
    press(page, "Reset")
    expect(entry).to_have_value("0.97")
