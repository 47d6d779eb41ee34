"""`lucc check` on synthetic studies with planted faults, and on the real ones."""

import base64
import io
from dataclasses import replace

import numpy as np
import pytest
from bs4 import BeautifulSoup
from builders import CLASSES, make_study, smooth_field, write_raster, write_study
from lucc_app.cli import main
from PIL import Image
from scipy.ndimage import distance_transform_edt

import lucc_core as lucc
from lucc_core.study.drivers import Driver
from lucc_core.study.layers import ArrayLayer


@pytest.fixture
def maps():
    """Three dates in the four `CLASSES`. Towns take farmland here and there."""
    rng = np.random.default_rng(0)
    cover, maps = np.uint8(np.digitize(smooth_field(rng, (100, 100), 3), [-1.3, -0.8, 0.5]) + 1), {}
    for year in (2000, 2010, 2020):
        maps[year] = cover = np.where((cover == 3) & (smooth_field(rng, (100, 100), 1) > 1.5), np.uint8(1), cover)
    return maps


def found(path, level="warning"):
    return [str(finding) for finding in lucc.check_study(path).findings if finding.level == level]


def test_a_sound_study_has_no_warning_and_tells_of_classes_that_never_grew(tmp_path, maps, capsys):
    drivers = {"to_towns": distance_transform_edt(maps[2000] != 1)}
    assert main(["check", str(write_study(tmp_path, maps, drivers=drivers, extra=CLASSES))]) == 0
    text = " ".join(capsys.readouterr().out.split())
    assert "100 × 100 cells of 100 × 100 m in EPSG:32650; 100.00 km² mapped in 2020" in text
    assert "Water, Cropland, Forest never gained a cell. If demand asks for more, it is placed by where" in text
    assert text.endswith("0 errors, 0 warnings, 1 note")


def test_all_errors_are_told_at_once(tmp_path, maps, capsys):
    (tmp_path / "costs.csv").write_text("from,Urban,Water\nUrban,0,7\nWater,1,0")
    extra = f"""
    dem = "lost.tif"
    soil = {{ path = "2001.tif", categorcal = true }}
    rain = {{ pth = "2000.tif" }}
    {CLASSES}
    5 = {{ color = "reddish" }}
    [zones]
    districts = "gone.shp"
    [restrictions]
    park = {{ zones = "districts", values = [1] }}
    [rules]
    costs = "costs.csv"
    forbidden = [["Urbn", "*"]]
    """
    path = write_study(tmp_path, maps | {2020: maps[2010]}, top="nodta = [0]", extra=extra)
    expected = [
        "Unknown key 'nodta'. Did you mean 'nodata'?",
        "classes.5.color: 'reddish' is no colour",
        "drivers.soil: Unknown key 'categorcal'. Did you mean 'categorical'?",
        "drivers.rain: Unknown key 'pth'. Did you mean 'path'?",
        "gone.shp does not exist",
        "lost.tif does not exist",
        "2001.tif does not exist. Did you mean '20",
        "rules.costs: costs.csv, row 2, column 'Water' holds '7'. Enter a cost from 0",
        "There is no class 'Urbn'. Did you mean 'Urban'?",
    ]
    with pytest.raises(lucc.InputError, match="The study has 9 errors") as refusal:
        lucc.open_study(path)
    for text, error in zip(expected, found(path, "error"), strict=True):
        assert text in error
        assert error in str(refusal.value)
    assert main(["check", str(path)]) == 1
    assert "9 errors, 1 warning" in capsys.readouterr().out
    assert "equals the map of 2010" in found(path)[0]


def test_other_errors_are_told_when_no_map_opens(tmp_path):
    text = 'carbon = "c.csv"\n[landcover]\n2000 = "a.tif"\n2010 = "b.tif"\n[drivers]\ndem = "d.tif"\nnodata = 0'
    (tmp_path / "study.toml").write_text(text)
    report = lucc.check_study(tmp_path)
    keys = ["drivers.nodata", "landcover.2000", "landcover.2010", "drivers.dem", "carbon"]
    assert [finding.key for finding in report.findings] == keys
    assert "5 errors" in report._repr_html_()


def test_a_demand_preset_that_does_not_suit_the_classes_is_told_before_a_run(tmp_path, maps):
    (error,) = found(write_study(tmp_path, maps, extra=CLASSES + '[demand]\npreset = "zhejiang"'), "error")
    assert error.startswith("demand: The demand preset 'zhejiang' needs these classes")


def test_an_undeclared_background_is_flagged_but_a_named_sea_is_not(tmp_path, maps, capsys):
    framed = {year: np.pad(cover, 10) for year, cover in maps.items()}
    path = write_study(tmp_path, framed, extra=CLASSES)
    (warning,) = found(path)
    assert "2020.tif the value 0 lies around the edge like a background" in warning
    assert "add nodata = [0]" in warning
    assert main(["check", str(path)]) == 0
    assert found(write_study(tmp_path, framed, extra=CLASSES + '0 = "Sea"')) == []
    assert found(write_study(tmp_path, framed, extra=CLASSES, top="nodata = [0]")) == []


def test_a_class_that_flickers(tmp_path, maps):
    maps[2010][:40][maps[2010][:40] == 3] = 2
    (warning,) = found(write_study(tmp_path, maps, extra=CLASSES))
    assert "Water flickers" in warning
    assert f"{(maps[2010] == 2).sum():,} in 2010" in warning


@pytest.mark.parametrize(
    ("codes", "sign"),
    [
        ([1, 2, 4, 3], "of Cropland becomes Forest"),
        ([1, 2, 3, 3], "Forest is gone"),
        ([1, 2, 3, 40], "Class 40 appears"),
    ],
)
def test_a_date_that_looks_reclassified(tmp_path, maps, codes, sign):
    maps[2020] = np.uint8([0, *codes])[maps[2020]]
    warning = found(write_study(tmp_path, maps, extra=CLASSES))[0]
    assert "2020.tif looks classified differently from the map of 2010" in warning
    assert sign in warning


@pytest.mark.parametrize(
    "leak",
    [
        lambda urban: urban,
        lambda urban: distance_transform_edt(~urban),
        lambda urban: urban + np.random.default_rng(1).normal(0, 0.2, urban.shape),
    ],
    ids=["mask", "distance", "noisy index"],
)
def test_a_driver_that_gives_away_the_later_map(tmp_path, maps, leak):
    (warning,) = found(write_study(tmp_path, maps, drivers={"d": leak(maps[2020] == 1)}, extra=CLASSES))
    assert "d.tif gives away the map of 2020: alone, it marks the cells that became Urban" in warning


def test_holes_odd_values_and_empty_drivers(tmp_path, maps):
    holed, odd = np.random.default_rng(0).uniform(0, 50, (2, 100, 100))
    holed[10:22, 10:22], odd[:5] = np.nan, -999
    drivers = {"holed": holed, "odd": odd, "flat": np.ones((100, 100)), "empty": np.full((100, 100), np.nan)}
    write_raster(tmp_path / "mask.tif", np.uint8(holed < 45))
    extra = CLASSES + '[restrictions]\npark = { path = "mask.tif", values = [1] }'
    holes, mark, flat, park = found(path := write_study(tmp_path, maps, drivers=drivers, extra=extra))
    assert "no value in 144 cells (1.4 % of the study). 80 are filled from values within 2 cells. 64 are" in holes
    assert "add nodata = [-999]" in mark
    assert "is 1 in every sampled cell" in flat
    assert "Check that `values` marks the protected land" in park
    assert "empty.tif has no value inside the study area" in found(path, "error")[0]


def test_a_class_at_one_date_or_of_stray_cells_is_counted_by_date(tmp_path, maps):
    maps[2010][0, :3] = 7
    for cover in maps.values():
        cover[1, :2] = 9
    report = lucc.check_study(write_study(tmp_path, maps, extra=CLASSES))
    assert report.counts.loc[[7, 9]].values.tolist() == [[0, 3, 0], [2, 2, 2]]
    notes = " ".join(map(str, report.findings))
    assert "Class 7 (7) occurs only in 2010" in notes
    assert "Class 9 (9) has at most 2 cells" in notes


def test_a_study_shows_itself_and_names_stay_text(tmp_path, maps):
    name = "<script>a & b</script>"
    extra = f'"{name}" = "2000.tif"\n[classes]\n1 = {{ name = "{name}", color = "#102030" }}'
    page = BeautifulSoup(make_study(tmp_path, maps, extra=extra, top=f'credit = "{name}"')._repr_html_(), "html.parser")
    assert page.find("script") is None
    assert page.get_text().count(name) >= 3
    assert f"{(maps[2020] == 1).sum():,}" in page.get_text()
    assert "No class in the study file has a role" in page.get_text()
    _, _, last = (Image.open(io.BytesIO(base64.b64decode(img["src"].split(",")[1]))) for img in page("img"))
    urban = (np.array(last.convert("RGB")) == [16, 32, 48]).all(axis=2)
    assert urban.mean() == pytest.approx((maps[2020] == 1).mean(), abs=0.01)


@pytest.mark.parametrize(
    ("name", "present"),
    [("wuhan", "Bare land flickers"), ("ben-cat", "no value in 17,513 cells"), ("bungo", ""), ("plum-island", "")],
)
def test_real_studies_raise_no_false_alarm(shared, name, present):
    report = lucc.check_study(shared / "data" / name)
    warnings = " ".join(str(finding) for finding in report.findings if finding.level == "warning")
    assert report.ok
    assert present in warnings
    assert not any(alarm in warnings for alarm in ("background", "gives away", "classified differently", "far from"))


def test_a_water_mask_drawn_from_wuhans_last_map_is_caught(shared):
    study = lucc.open_study(shared / "data" / "wuhan")
    water = ArrayLayer(study.start_cover == study.legend.index("Water"), study.grid, source="mask")
    assert any(
        "mask gives away the map of 2013" in text for text in found(replace(study, drivers={"w": Driver(water)}))
    )
