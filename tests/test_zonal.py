import numpy as np
import pandas as pd
import pytest
from affine import Affine
from builders import CLASSES, make_study, smooth_field, write_raster

import lucc_core as lucc

METHODS = list(lucc.METHODS)
QUICK = {"default": lucc.Settings(steps=200), "bcs": {"samples": 3000, "epochs": 25}, "lcm": {"samples": 500}}
URBAN, CROPLAND = 0, 2


def two_ways(folder, **georeference):
    """Towns climb in the west and descend in the east. A strip in the far east lies in no zone and never changes."""
    height = smooth_field(np.random.default_rng(0), (100, 260), 3)
    zones = np.uint8(np.digitize(np.indices(height.shape)[1], [125, 250]) + 1) % 3
    liking = np.choose(zones, [-9, height, -height])
    maps = {year: np.uint8(np.where(liking > level, 1, 3)) for year, level in {2000: 1.3, 2010: 0.9}.items()}
    write_raster(folder / "zones.tif", zones, nodata=0, **georeference)
    (folder / "names.csv").write_text("code,name\n1,West\n2,East\n")
    extra = CLASSES + '[zones]\nsides = { path = "zones.tif", names = "names.csv" }\nagain = "zones.tif"'
    return make_study(folder, maps, drivers={"height": height}, extra=extra, **georeference), zones, liking


@pytest.fixture(scope="module")
def sides(tmp_path_factory):
    return two_ways(tmp_path_factory.mktemp("sides"))


def table(**changes):
    return pd.DataFrame({"year": 2020, "sides": ["west ", 2], "Urban": [40, 25], "Cropland": [60, 75]} | changes)


@pytest.mark.parametrize("by", [None, "sides"])
@pytest.mark.parametrize("method", METHODS)
def test_each_zone_meets_its_own_totals(sides, method, by):
    study, zones, _ = sides
    demand = lucc.ZonalDemand.from_table(table(), study, unit="percent")
    after = lucc.fit(study, method, by=by, settings=QUICK.get(method)).run(demand=demand).cover(2020)
    assert np.bincount(zones[after == URBAN]).tolist() == [0, 5000, 3125]


@pytest.mark.parametrize("method", METHODS)
def test_each_zone_learns_its_own_rule(sides, method):
    study, zones, liking = sides
    model = lucc.fit(study, method, by="sides", settings=QUICK.get(method))
    built = (model.run(to=2020).cover(2020) == URBAN) & (study.start_cover != URBAN)
    odds = model.potential(URBAN)
    for zone in 1, 2:
        farms = (zones == zone) & (study.start_cover == CROPLAND)
        assert liking[built & farms].mean() > liking[farms].mean() + 0.4
        assert np.corrcoef(odds[farms], liking[farms])[0, 1] > 0.5
    assert built[zones == 0].sum() <= 5
    assert any(note.startswith("Outside the zones: Fewer than 100 cells changed") for note in model.notes)


def test_zones_keep_true_areas(tmp_path):

    wide, zones, _ = two_ways(tmp_path, crs="EPSG:3413", transform=Affine(9e3, 0, 1e6, 0, -9e3, 2e6))
    assert wide.grid.areas.units.shape[1] > 1
    demand, km2 = lucc.ZonalDemand.from_table(table(), wide, unit="percent"), wide.dataset.cell_area.values
    after = lucc.fit(wide, "lcm", by="sides", settings=QUICK["lcm"]).run(demand=demand).cover(2020)
    for zone, share in (1, 0.4), (2, 0.25):
        urban = km2[(zones == zone) & (after == URBAN)].sum()
        assert urban == pytest.approx(share * km2[zones == zone].sum(), abs=km2.max())


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (table(sides=["Wset", "East"]), "row 1: no zone with land cover is named 'Wset'. Did you mean 'West'"),
        (table().iloc[:1], "has no row for East"),
        (table(Urban=[40, 35]), r"\(East\), row 2: the totals for 2020 sum to 110"),
        (
            table().rename(columns={"sides": "zone"}),
            "Head that column with the zones' name. The study has: sides, again",
        ),
        (table().drop(columns="sides"), "needs a column headed 'zone'"),
    ],
)
def test_bad_tables_by_zone(sides, rows, message):
    with pytest.raises(lucc.InputError, match=message):
        lucc.ZonalDemand.from_table(rows, sides[0], unit="percent")


def test_model_and_demand_need_the_same_zones(sides):
    study = sides[0]
    with pytest.raises(lucc.InputError, match="Did you mean 'sides'"):
        lucc.fit(study, "lcm", by="side")
    demand = lucc.ZonalDemand.each(study, "again", lambda zone: lucc.Markov(zone.history))
    with pytest.raises(lucc.InputError, match="fitted by 'sides', but the demand is by 'again'"):
        lucc.fit(study, "lcm", by="sides", settings=QUICK["lcm"]).run(demand=demand)
