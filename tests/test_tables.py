import io
import zipfile

import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely
from builders import write_raster, write_study
from openpyxl import Workbook

from lucc_core import InputError, open_study
from lucc_core.study.legend import Legend
from lucc_core.study.lookups import read_carbon, read_classes, read_costs, read_statistics, read_zone_names
from lucc_core.tables import read_table, write_csv

CLEAN = "year,gdp\n2000,1234.5\n2010,20000\n"
LEGEND = Legend.describe([7], {1: {"name": "Town"}, 2: {"name": "Forêt"}})


@pytest.fixture
def saved(tmp_path):
    def save(content, name="表 1.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return save


def workbook(*, number_format="General", **sheets):
    book, buffer = Workbook(), io.BytesIO()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
        for cell in sheet[len(rows)][1:]:
            cell.number_format = number_format
    book.save(buffer)
    return buffer.getvalue()


SAVED_AS = {
    "clean": CLEAN,
    "old Mac": CLEAN.replace("\n", "\r"),
    "Excel UTF-8": CLEAN.encode("utf-8-sig"),
    "Excel Unicode": CLEAN.replace(",", "\t").encode("utf-16"),
    "Chinese Windows": ("浙江省国内生产总值统计表\n" + CLEAN).encode("gbk"),
    "German": "sep=;\nYear;GDP\n2000;1.234,5\n2010;20.000\n",
    "French": "year;gdp\n2000;1\u202f234,5\n2010;20\xa0000\n",
    "thousands": 'year, gdp\n2000, "1,234.5"\n2010.0, "20,000"\n',
    "report": "Accounts, by year\nExported,today\n\n,YEAR,GDP (yuan),\n,,million,\n,2010,2e4,\n,,,\n,2000,1234.5\n"
    ",Total,21234.5\nSource: made up\n",
    "units": "year,gdp\n-,million\n2000,1234.5\n2010,20000",
    "workbook": workbook(notes=[["Read me"]], data=[["Title"], [], ["Year", "GDP"], [2000, 1234.5], [2010, "20000"]]),
}


@pytest.mark.parametrize("content", SAVED_AS.values(), ids=SAVED_AS)
def test_files_as_people_save_them_give_the_clean_result(saved, content):
    assert read_statistics(saved(content)).to_dict() == {"gdp": {2000: 1234.5, 2010: 20000}}


REFUSED = {
    "row 2, column 'gdp' holds '1.234'. Its mark may be for decimals or thousands": "year;gdp\n2000;1.234\n",
    "row 3, column 'gdp' holds '2,5'. Other cells have a decimal point": "year;gdp\n2000;1.5\n2010;2,5\n",
    "row 2 has 3 cells but the header has 2": "year,gdp\n2000,1,5\n2010,2\n",
    "holds '#DIV/0!'": "year,gdp\n2000,#DIV/0!\n",
    "holds '1e999'": "year,gdp\n2000,1e999\n",
    "not a growth rate": "year,gdp\n2000,-1\n",
    "2 columns for 'gdp'": "year,gdp,GDP\n2000,1,2\n",
    "needs a column headed one of: population": "year,cows\n2000,1\n",
    "no rows under its header": "year,gdp\n",
    "holds no table": "",
    "each of the sheets low, high": workbook(low=[["year", "gdp"], [2000, 1]], high=[["year", "gdp"], [2000, 2]]),
    "cannot be read as an Excel workbook": SAVED_AS["workbook"][:2000],
    "larger than 10 MB": b"1,2\n" * 2_500_001,
    "more than 500,000 cells": b"," * 600_000,
}


@pytest.mark.parametrize("message", REFUSED)
def test_doubtful_and_broken_files_are_refused_with_the_cause(saved, message):
    with pytest.raises(InputError, match=message):
        read_statistics(saved(REFUSED[message]))


def test_a_missing_file_and_a_workbook_that_unpacks_too_large(tmp_path):
    with pytest.raises(InputError, match=r"cannot be read: .*Check the path"):
        read_table(tmp_path / "large.xlsx")
    with zipfile.ZipFile(tmp_path / "large.xlsx", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("xl/sharedStrings.xml", bytes(50_000_001))
    with pytest.raises(InputError, match="unpacks to over 50 MB"):
        read_table(tmp_path / "large.xlsx")


@pytest.mark.parametrize(
    "text",
    ["ID,RPL\n1,NA\n2,007\n3,unused", "1,NA\n2,007", "area,Name,Code\n5,007,2\n6,NA,1", ",zone,title\n0,1,NA\n1,2,007"],
)
def test_zone_names_stay_text(saved, text):
    assert read_zone_names(saved(text), [1, 2]) == {1: "NA", 2: "007"}


def test_zones_without_a_name_are_listed(saved):
    with pytest.raises(InputError, match="no name for these codes of the zone map: 2, 5"):
        read_zone_names(saved("code,name\n1,North\n2,"), [1, 2, 5])


@pytest.mark.parametrize(
    "content",
    [
        "from,Town,Forêt\nTown,0,1\nForêt,0.3,0",
        ";2;1\nFORE\u0302T;-;0,300\ntown;1,000;",
        workbook(costs=[[None, 1, 2], [1, None, 1], [2, 0.3, 0]], number_format="0%"),
    ],
    ids=["names", "mixed", "workbook"],
)
def test_costs_go_by_code_or_name(saved, content):
    np.testing.assert_allclose(read_costs(saved(content), LEGEND), [[0, 1, 0], [0.3, 0, 0], [0, 0, 0]])


@pytest.mark.parametrize(("cell", "message"), [("30", "holds '30'. Enter a cost from 0"), ("", "is blank")])
def test_a_bad_cost_is_named(saved, cell, message):
    with pytest.raises(InputError, match=f"row 3, column 'Town' {message}"):
        read_costs(saved(f"from,Town,Forêt\nTown,0,1\nForêt,{cell},0"), LEGEND)


def test_written_text_is_no_formula_and_reads_back(tmp_path):
    names = ["=1+1", "+x", "-x", "@x", "林地, old"]
    frame = pd.DataFrame({"name": pd.Categorical(names), "=net": [-1.5, 0, 1, 2, 3]}).rename_axis("code")
    write_csv(frame, path := tmp_path / "out.csv")
    assert path.read_bytes().startswith(b"\xef\xbb\xbfcode,name,'=net\r\n0,'=1+1,-1.5\r\n")
    assert pd.read_csv(path).set_index("code").name.tolist() == ["'=1+1", "'+x", "'-x", "'@x", "林地, old"]
    assert read_table(path).texts(1) == frame.name.tolist() == names
    write_csv(frame, buffer := io.BytesIO())
    assert buffer.getvalue() == path.read_bytes()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "name", ["Forêt", "São João", "Gewässer", "Åker", "Peña", "Città", "É", "km² – €", "Côte d’Or"]
)
def test_short_western_tables_keep_their_letters(saved, name, encoding):
    assert read_zone_names(saved(f"code;name\r\n1;{name}\r\n".encode(encoding)), [1]) == {1: name}


@pytest.mark.parametrize("name", ["林", "Лес", "Bến Cát", "Łąka", "غابة", "~{ab~}", "+AGE-", "<meta charset=koi8-r>é"])
def test_valid_utf8_is_read_as_utf8(saved, name):
    assert read_zone_names(saved(f"code,name\n1,{name}\n"), [1]) == {1: name}


@pytest.mark.parametrize(
    "content",
    [
        "lucode,LULC_name,C_above,C_soil\n1,a,0,20.5\n2,b,140,80\n7,c,5,60\n9,unused,1,1",
        "Carbon in t/ha\n\nClass;C_above;C_soil;Total\nforêt;140;80;220\nTOWN;0;20,5;20,5\n7;5;60;65",
    ],
)
def test_carbon_densities_go_by_code_or_name(saved, content):
    expected = {"C_above": {1: 0, 2: 140, 7: 5}, "C_soil": {1: 20.5, 2: 80, 7: 60}}
    assert read_carbon(saved(content), LEGEND).to_dict() == expected


def test_classes_without_a_carbon_density_are_named(saved):
    with pytest.raises(InputError, match=r"has no row for Forêt \(2\), Class 7 \(7\)"):
        read_carbon(saved("code,carbon\n1,3"), LEGEND)


def test_colours_are_not_taken_for_missing_names(saved):
    with pytest.raises(InputError, match="needs a column headed 'name'"):
        read_classes(saved("code,color\n1,#ff0000"), [1])


def test_a_raster_given_as_a_table_is_refused_without_printing_its_bytes(tmp_path):
    with pytest.raises(InputError, match=r"^map\.tif is not a table\. Give a CSV or \.xlsx file\.$"):
        read_table(write_raster(tmp_path / "map.tif", np.uint8([[1, 2], [3, 4]])))


@pytest.mark.parametrize(
    ("name", "encoding"),
    [("林地", "gbk"), ("Лес", "cp1251"), ("Forêt", "cp1252"), ("森林", "shift_jis"), ("あ、", "shift_jis")],
)
def test_names_in_a_legacy_code_page_come_with_the_cause(saved, tmp_path, name, encoding):
    path = write_study(tmp_path, {2000: [[1, 2]], 2010: [[1, 1]]}, top='legend = "a.csv"')
    path.write_text(path.read_text() + '[zones]\nz = { path = "2000.tif", names = "b.csv" }')
    for file in ("a.csv", "b.csv"):
        saved(f"code,name\n1,{name}\n2,Town".encode(encoding), file)
    notes = open_study(path).notes
    assert [note.split(",")[0] for note in notes] == ["a.csv is not UTF-8", "b.csv is not UTF-8"]
    assert all('save it as "CSV UTF-8"' in note for note in notes)
    with pytest.raises(InputError, match=r"\(not UTF-8, so read as .*There is no class"):
        read_costs(saved(f"from,{name}x\n{name}x,0".encode(encoding)), LEGEND)
    assert not read_table(saved(f"{name}\ncode,name\n1,Town".encode(encoding))).warning, "the title is not used"


def test_names_from_a_shapefile_that_states_no_code_page_come_with_the_cause(tmp_path):
    path = write_study(tmp_path, {2000: [[1, 2]], 2010: [[1, 1]]}, extra='[zones]\nz = { path = "z.shp", field = "n" }')
    box = shapely.box(500_000, 3_399_000, 501_000, 3_400_000)
    geopandas.GeoDataFrame({"n": ["林地"]}, geometry=[box], crs=32650).to_file(tmp_path / "z.shp", encoding="gbk")
    study = open_study(path)
    assert (study.zones["z"].names, study.notes) == ({1: "林地"}, ())
    (tmp_path / "z.cpg").unlink()
    (note,) = open_study(path).notes
    assert "z.shp has no .cpg file" in note
