"""Links, downloads, the board and the login, in Chromium."""

import re
import zipfile

import pytest
import rasterio
from browser import AREAS, downloaded, press, served
from builders import write_valley
from lucc_app.cli import main
from lucc_app.home.link import to_query
from PIL import Image
from playwright.sync_api import expect

import lucc_core as lucc

NAME = "<img src=x> **Ours** & 谷"


@pytest.fixture(scope="module")
def study_file(tmp_path_factory):
    return write_valley(tmp_path_factory.mktemp("valley"), size=60)


@pytest.fixture(scope="module")
def url(study_file):
    with served(study_file, "--board", study_file.with_name("board.sqlite")) as address:
        yield address


def opened(visit, tab):
    visit.wait_for_map()
    press(visit.page, tab)
    return visit.page


def download(page, name, folder):
    file = downloaded(page, page.get_by_role("button", name=name, exact=True))
    file.save_as(path := folder / file.suggested_filename)
    return path


def test_the_address_follows_the_levers_and_restores_them(visiting, url):
    first = visiting(url + "?gdp=fast&rcp=8.5")
    expect(first.page.get_by_role("alert")).to_contain_text("The link was not opened")
    first.wait_for_map()
    baseline = first.digest(AREAS)
    first.drag("gdp", 0.8)
    expect(first.page).to_have_url(re.compile(r"/\?gdp=1\d[.\d]*$"))
    first.wait_for_change(AREAS, baseline)
    expect(first.page.get_by_role("alert")).to_have_count(0)
    second = visiting(first.page.url)
    second.wait_for_map()
    assert second.digest(AREAS) == first.digest(AREAS)


def test_downloads_repeat_the_run_to_the_cell_and_bad_uploads_change_nothing(visiting, url, study_file, tmp_path):
    scenario = lucc.Scenario(gdp=12, costs={"Forest": {"Urban": 1}})
    query = to_query(lucc.SavedScenario(scenario, lucc.RunSettings(seed=7, to=2035)))
    page = opened(visiting(url + query), "Take home")
    page.locator("input[type=file]").set_input_files({"name": "a.tif", "mimeType": "", "buffer": bytes(12_000_000)})
    expect(page.get_by_role("alert")).to_contain_text("larger than 2 MB")
    assert page.url == url + query

    saved = download(page, "Scenario file", tmp_path)
    assert lucc.read_scenario(saved).scenario.digest == scenario.digest
    assert download(page, "Model file", tmp_path).name == "scenario.lucc-model"
    zipfile.ZipFile(download(page, "Maps", tmp_path)).extractall(tmp_path)
    assert main(["run", str(study_file), "--scenario", str(saved), "--out", str(tmp_path / "again")]) == 0
    with (
        rasterio.open(tmp_path / "landcover_2035.tif") as ours,
        rasterio.open(tmp_path / "again" / "landcover_2035.tif") as again,
    ):
        assert (ours.read() == again.read()).all()
        assert ours.colormap(1) == again.colormap(1)
    assert "consequences.csv" in zipfile.ZipFile(download(page, "Tables", tmp_path)).namelist()
    with Image.open(download(page, "Animation", tmp_path)) as animation:
        assert animation.n_frames == 4
    report = visiting(download(page, "Report", tmp_path).as_uri()).page
    expect(report.get_by_text("figure of merit").first).to_be_visible()

    other = opened(visiting(url), "Take home")
    other.locator("input[type=file]").set_input_files(saved)
    expect(other.get_by_text("The scenario is open.", exact=True)).to_be_visible()
    expect(other).to_have_url(url + query)


def test_the_board_is_live_and_outlasts_its_server_which_can_have_a_login_and_a_prefix(visiting, url, study_file):
    facilitator, participant = opened(visiting(url), "Board"), opened(visiting(url + "?gdp=11"), "Board")
    participant.get_by_label("Name of your scenario").fill(NAME)
    press(participant, "Submit")
    expect(facilitator.get_by_label(NAME)).to_be_visible()
    press(participant, "Submit")
    expect(participant.get_by_role("alert")).to_contain_text("already has a scenario named")

    board = study_file.with_name("board.sqlite")
    with served(study_file, "--board", board, "--prefix", "lucc", "--basic-auth", "open sesame") as later:
        visit = visiting(later + "lucc/?seed=3")
        page = visit.page
        for password in ("wrong", "open sesame"):
            page.locator("[name=username]").fill("facilitator")
            page.locator("[name=password]").fill(password)
            page.locator("[type=submit]").click()
        visit.wait_for_map()
        assert page.url == later + "lucc/?seed=3"
        press(page, "Board")
        page.get_by_label(NAME).check()
        press(page, "Open as my scenario")
        expect(page).to_have_url(later + "lucc/?gdp=11")
        press(page, "Compare them")
        expect(page.get_by_text("They are pinned")).to_be_attached()
        page.close()
