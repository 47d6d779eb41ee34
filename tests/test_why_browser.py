"""The "Why here?" view, in Chromium."""

import pandas as pd
import rasterio
from browser import downloaded, press, served
from builders import CLASSES, valley, write_study
from playwright.sync_api import expect

MARKUP = "<i>$$x$$ &amp;"


def test_a_visitor_finds_out_why(tmp_path, visiting):
    maps, drivers = valley()
    classes = CLASSES.replace('"Cropland"', f'"{MARKUP}"')
    study = write_study(tmp_path, maps, drivers=drivers, top="synthetic = true", extra=classes)
    with served(study) as url:
        visit = visiting(url)
        page = visit.page
        visit.wait_for_map()
        press(page, "Model", "Why here?")

        def card(text):
            return page.locator(".card:visible", has_text=text)

        def download(text, label):
            return downloaded(page, card(text).get_by_text(label, exact=True)).path()

        page.get_by_text("Above zero").wait_for()
        for transition, driver in ((f"Forest → {MARKUP}", "elevation"), (f"{MARKUP} → Urban", "access")):
            page.get_by_label("Transition").select_option(label=transition)
            page.get_by_text(f"odds of becoming {transition.split(' → ')[1]}").wait_for()
            expect(page.get_by_label("Driver")).to_have_value(driver)
        page.get_by_text(f"Not {MARKUP}").wait_for()
        ranking = pd.read_csv(download("The longer the bar", "CSV"))
        assert set(ranking["from"]) == {MARKUP} and ranking.note.str.startswith("Synthetic").all()
        bars = "lucc.models().filter((m) => m.type == 'CustomJSTickFormatter').map((m) => m.args.names)"
        assert list(ranking.factor) in page.evaluate(bars)
        with rasterio.open(download("GeoTIFF", "GeoTIFF")) as file:
            assert ((file.read_masks(1) > 0) == (maps[2020] == 3)).all() and file.crs == "EPSG:32650"

        card("GeoTIFF").locator(".bk-events").click()
        page.get_by_text("Green pushed").wait_for()
        story = pd.read_csv(download("Green pushed", "CSV"))
        row, column = map(int, card("Green pushed").locator("h2").inner_text()[4:].split(", column "))
        # The toolbar and the notice put the map a little off the middle of its frame.
        assert abs(row - 60) < 8 and abs(column - 60) < 8
        assert list(story.code[:3]) == [cover[row, column] for cover in maps.values()]
        assert {"access", "Chance"} <= set(story.factor)

        page.get_by_label("Method").select_option(label="LCM (Shoyama 2021)")
        expect(page.get_by_text("'lcm' is not split by driver")).to_have_count(2)
        page.close()
