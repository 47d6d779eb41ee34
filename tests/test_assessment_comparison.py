import json

import pytest
from builders import CLASSES, make_study, valley, write_raster

import lucc_core as lucc
from lucc_core.assessment import compare, validate


def test_one_call_hindcasts_all_four_methods(tmp_path):
    maps, drivers = valley(80)
    study = make_study(tmp_path, maps, drivers=drivers, extra=CLASSES)
    comparison = compare(study, step=10)
    table = comparison.table
    assert table.index.tolist() == ["default", "bcs", "ann-ca", "lcm"]
    assert [hindcast.model.method for hindcast in comparison.hindcasts.values()] == table.index.tolist()
    assert table.verdict.str.startswith("Better than chance").all()
    assert table.figure_of_merit["lcm"] == validate(study, method="lcm", step=10).placement.figure_of_merit
    assert "ANN-CA (Qiang &amp; Lam 2015)" in comparison._repr_html_()
    assert json.loads(json.dumps(comparison.to_dict()))["methods"][1]["method"] == "bcs"
    for hindcast in comparison.hindcasts.values():
        assert hindcast.to_dict()["forecast"]["figure_of_merit"] > 0
    assert comparison.hindcasts["ann-ca"].auc.auc["Urban"] > 0.7


def test_two_maps_give_fits_that_start_from_the_first(tmp_path):
    maps, drivers = valley(80)
    del maps[2000]
    write_raster(tmp_path / "zones.tif", (drivers["access"] > 0).astype("uint8"))
    study = make_study(tmp_path, maps, drivers=drivers, extra=CLASSES + '[zones]\nsides = "zones.tif"')
    comparison = compare(study, ["ann-ca", "lcm"], step=10)
    assert "fits, not validations" in comparison.summary()
    assert comparison.table.figure_of_merit.between(0.1, 0.95).all()
    with pytest.raises(lucc.InputError, match="needs three maps"):
        validate(study, method="lcm", by="sides")
    with pytest.raises(lucc.InputError, match="Did you mean 'lcm'"):
        compare(study, ["default", "lmc"])
