"""The served page, in Chromium."""

import re
import time

import pytest
from browser import (
    AREAS,
    MAP,
    SANKEY,
    Visit,
    free_port,
    listening,
    served,
)
from builders import valley, write_study, write_valley
from playwright.sync_api import expect

MARKUP = "<i>$$x$$ **A** &amp;"
SLOW_SERVER = """
import sys, time
from lucc_app.serving.server import serve
from lucc_core.simulation.run import Run

def slowly(run, advance=Run.advance):
    time.sleep(0.7)
    step = advance(run)
    with open(sys.argv[3], "a") as log:
        print(step.year, file=log)
    return step

Run.advance = slowly
serve(sys.argv[1], port=int(sys.argv[2]), show=False)
"""


@pytest.fixture(scope="module")
def valley_file(tmp_path_factory):
    return write_valley(tmp_path_factory.mktemp("valley"))


@pytest.fixture(scope="module")
def url(valley_file):
    with served(valley_file) as address:
        yield address


def show_year(visit, fraction, year):
    visit.drag("years", fraction)
    visit.page.get_by_role("heading", name=f"Land cover in {year}").wait_for()
    visit.page.get_by_role("heading", name=f"Flows, 2020–{year}").wait_for()


def pause(visit):
    visit.page.get_by_role("heading", name=re.compile(r"Land cover in 20(?!20)")).wait_for()
    visit.page.get_by_role("button", name="Pause").click()
    visit.page.get_by_role("button", name="Play").wait_for()


def test_a_lever_changes_map_and_charts_and_the_zoom_survives(visiting, url):
    visit = visiting(url + "?to=2050")
    pause(visit)
    whole, picture = visit.map_view(), visit.digest(MAP)
    visit.point_at_map()
    visit.page.mouse.wheel(0, -120)
    visit.wait_for_change(MAP, picture)
    show_year(visit, 1, 2050)
    zoomed, before = visit.map_view(), {column: visit.digest(column) for column in (MAP, AREAS, SANKEY)}
    assert zoomed[1] - zoomed[0] < 0.9 * (whole[1] - whole[0])

    visit.drag("gdp", 0.9)
    visit.page.get_by_role("button", name="Pause").wait_for()
    visit.wait_for_end(2050)
    visit.page.get_by_role("heading", name="Flows, 2020–2050").wait_for()
    assert [column for column, digest in before.items() if visit.digest(column) == digest] == []
    assert visit.map_view() == pytest.approx(zoomed)
    expect(visit.page.locator(".presets .bk-active")).to_have_count(0)

    other = visiting(url + "?to=2050")
    other.wait_for_map()
    assert other.digest(AREAS) == before[AREAS]


def test_a_slider_acts_again_at_its_last_value_after_a_preset(visiting, url):
    visit = visiting(url)
    visit.wait_for_map()
    for _ in range(2):
        visit.drag("gdp", 1)
        expect(visit.page.locator(".gdp").get_by_text("Your own number")).to_be_visible()
        visit.page.get_by_role("button", name="Baseline").click()
        expect(visit.page.locator(".gdp .bk-active")).to_have_text("Steady")
    visit.page.locator(".gdp").get_by_role("button", name="High").click()
    expect(visit.page.locator(".gdp").get_by_text("Pattern G1")).to_be_visible()


def test_the_page_fits_the_window_and_the_map_keeps_its_shape(visiting, url):
    visit = visiting(url)
    visit.wait_for_map()
    for width, height in ((1920, 1080), (1280, 680)):
        old_height = visit.map_view()[-1]
        visit.page.set_viewport_size({"width": width, "height": height})
        visit.page.wait_for_function("(old) => Math.abs(lucc.map().inner_height - old) > 100", arg=old_height)
        left, right, bottom, top, across, down = visit.map_view()
        assert (right - left) / across == pytest.approx((top - bottom) / down, rel=0.002)
        assert min(right - left, top - bottom) == pytest.approx(12_000, rel=0.03)
        assert visit.page.evaluate("document.documentElement.scrollHeight") <= height
        plots = "lucc.models().filter((model) => model.type == 'Figure')"
        assert min(visit.page.evaluate(f"{plots}.map((plot) => plot.inner_height)")) > height / 4


def test_panel_serve_runs_the_same_page(visiting, valley_file):
    with served(valley_file, by="panel") as address:
        visit = visiting(address)
        pause(visit)
        before = {column: visit.digest(column) for column in (MAP, AREAS, SANKEY)}
        visit.page.get_by_role("button", name="Fast").click()
        for column, digest in before.items():
            visit.wait_for_change(column, digest)
        expect(visit.page.locator(".rcp select")).to_have_value(re.compile("85|8.5"))
        visit.page.close()


def test_names_stay_text_and_idle_levers_and_limits_are_explained(visiting, tmp_path):
    maps, drivers = valley()
    for cover in maps.values():
        cover[40:80, 40:80] = 2
    classes = f"""
        [classes]
        1 = {{ name = "Town", role = "urban" }}
        2 = {{ name = "{MARKUP}", role = "water" }}
        3 = {{ name = "Farm", role = "cropland" }}
        [rules]
        forbidden = [["*", "Town"]]
    """
    path = write_study(tmp_path, maps, drivers=drivers, extra=classes)
    path.write_text(path.read_text().replace('"Test"', f'"{MARKUP}"'))
    with served(path) as address:
        visit = visiting(address)
        page = visit.page
        pause(visit)
        expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP)
        expect(page.locator(".legend li").nth(1)).to_have_text(MARKUP)
        visit.point_at_map()
        expect(page.locator(".bk-tooltip-content")).to_have_text(MARKUP)
        page.get_by_role("button", name="Change", exact=True).click()
        page.get_by_role("heading", name="Change from 2020").wait_for()
        visit.point_at_map()
        expect(page.locator(".bk-tooltip-content")).to_contain_text(MARKUP)
        expect(page.locator(".forest_cover button").first).to_be_disabled()
        expect(page.locator(".forest_cover").get_by_text('No class has the role "forest"')).to_be_visible()
        expect(page.get_by_role("status")).to_contain_text("Town gets less land than is asked for")
        page.close()


def test_a_closed_tab_stops_its_run(tabs, valley_file, tmp_path):
    log, port = tmp_path / "steps", free_port()
    errors = tmp_path / "errors"
    with errors.open("w") as file, listening(["-c", SLOW_SERVER, valley_file, port, log], port, stderr=file):
        visit = Visit(tabs, f"http://localhost:{port}/")
        visit.page.get_by_role("heading", name="Land cover in 2025").wait_for()
        visit.page.close()
        steps = None
        while steps != (steps := log.read_text()):
            time.sleep(1.5)
    assert "2090" not in steps
    assert "Traceback" not in errors.read_text()


def test_a_study_that_cannot_be_opened_gives_a_message_on_the_page(visiting, tmp_path):
    with served(tmp_path / "missing.toml", by="panel") as address:
        visit = visiting(address)
        expect(visit.page.get_by_role("alert")).to_contain_text("missing.toml does not exist")
        visit.page.close()
