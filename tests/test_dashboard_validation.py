"""The validation and intensity views and the choice of method, in Chromium."""

import pytest
from browser import MAP, press, served, table_of
from builders import CLASSES, valley, write_study
from playwright.sync_api import expect

import lucc_core as lucc
from lucc_core.study.study import SYNTHETIC_NOTICE

NAME = "=<i>$$x$$</i>"


@pytest.fixture(scope="module")
def study_file(tmp_path_factory):
    maps, drivers = valley(60)
    classes = CLASSES.replace('"Urban"', f'"{NAME}"')
    return write_study(tmp_path_factory.mktemp("valley"), maps, drivers=drivers, top="synthetic = true", extra=classes)


@pytest.fixture(scope="module")
def url(study_file, tmp_path_factory):
    log = tmp_path_factory.mktemp("server") / "log"
    with log.open("w") as errors, served(study_file, stderr=errors) as address:
        yield address
    assert "Traceback" not in log.read_text()


@pytest.fixture
def visit(visiting, url):
    visit = visiting(url + "?to=2040")
    visit.wait_for_map()
    return visit


def test_the_hindcast_is_replayed_and_provisional_until_its_last_year(visit, study_file):
    page, hindcast = visit.page, lucc.validate(lucc.open_study(study_file))
    press(page, "Model", "Validation")
    verdict = page.locator(".verdict p")
    page.get_by_role("heading", name="Hits and errors by 2020", exact=True).wait_for()
    expect(verdict).to_have_text(hindcast.placement.verdict.partition(". ")[2])
    assert page.evaluate("document.documentElement.scrollHeight") <= 768
    table = table_of(page, "components")
    assert table.figure_of_merit[0] == pytest.approx(hindcast.placement.figure_of_merit)
    assert set(table.note) == {SYNTHETIC_NOTICE}

    page.locator(".third .noUi-handle").press("Home")
    expect(verdict).to_contain_text("Provisional: this scores the change up to 2011")
    table = table_of(page, "intensity_category")
    assert set(table.period) == {"2000–2010", "2010–2011", "2010–2020"}
    assert f"'{NAME}" in set(table["class"])
    expect(page.locator(".intensity_transition .reading")).to_contain_text(f"{NAME} targets")

    press(page, "Forecast totals")
    expect(verdict).to_have_text(hindcast.forecast.verdict.partition(". ")[2])
    press(page, "Block size")
    page.get_by_role("heading", name="Error against no change").wait_for()
    press(page, "TOC and AUC")
    expect(page.locator(".toc .key")).to_contain_text(f"AUC {hindcast.auc.auc[NAME]:.3f}")
    page.locator(".toc select").select_option("Water")
    expect(page.locator(".toc .key")).to_contain_text("AUC undefined")
    press(page, "All four methods")
    press(page, "Hindcast all four methods")
    expect(page.locator(".scores tbody tr")).to_have_count(4)
    expect(page.locator(".scores td").first).to_have_text(f"{100 * hindcast.placement.figure_of_merit:.1f} %")

    page.get_by_label("Predict").select_option(label="2010 from 2000 (a fit)")
    expect(verdict).to_contain_text("This is a fit, not a validation")
    expect(page.get_by_role("button", name="Forecast totals")).to_be_hidden()


def test_another_method_runs_again_and_disables_the_levers_that_it_ignores(visit):
    page = visit.page
    visit.wait_for_end(2040)
    before = visit.digest(MAP)
    visit.drag("dispersal", 1)
    page.get_by_role("button", name="Pause").wait_for()
    visit.wait_for_end(2040)
    assert visit.digest(MAP) != before

    page.get_by_label("Method").select_option(label="LCM (Shoyama 2021)")
    expect(page.locator(".gdp").get_by_text("takes no levers")).to_be_visible()
    expect(page.locator(".gdp button").first).to_be_disabled()
    expect(page.locator(".dispersal").get_by_text("no such lever")).to_be_visible()
    page.get_by_label("Method").select_option(label="LUCC Studio")
    expect(page.locator(".gdp button").first).to_be_enabled()


def test_the_intensity_charts_follow_the_scenario(visit):
    page = visit.page
    press(page, "Model", "Intensity")
    page.locator(".years .noUi-handle:visible").press("Home")
    expect(page.locator(".intensity_category .key")).to_have_text("Observed 2010–2020 Uniform")
    press(page, "Play")
    expect(page.locator(".intensity_category .key")).to_contain_text("Observed 2010–2020 Simulated 2035–2040")
    assert len(table_of(page, "intensity_interval")) == 2 + 4
