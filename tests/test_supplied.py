"""An analyst's own potentials: from a classifier, or as rasters."""

import numpy as np
import pandas as pd
import pytest
import rasterio
from affine import Affine
from builders import CLASSES, HECTARE_CELLS, make_study, smooth_field, valley, write_raster, write_valley
from lucc_app.cli import main
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression

import lucc_core as lucc
from lucc_core.methods.learner import LearnerModel

URBAN, WATER, CROPLAND, FOREST = range(4)
FIELD = smooth_field(np.random.default_rng(5), (120, 120), 4)
PARK = 100


@pytest.fixture(scope="module")
def study_file(tmp_path_factory):
    folder = tmp_path_factory.mktemp("valley")
    park = np.uint8(np.indices((120, 120))[0] >= PARK)
    write_raster(folder / "park.tif", park)
    extra = '[restrictions]\npark = { path = "park.tif", values = [1] }\n[zones]\nhalves = "park.tif"\n'
    return write_valley(folder, extra=extra)


@pytest.fixture(scope="module")
def study(study_file):
    return lucc.open_study(study_file)


class Counting:
    """The plainest classifier: change is likelier with more urban neighbours and better access."""

    rows = 0

    def fit(self, table, labels):
        self.columns, self.labels = list(table), labels.max() + 1

    def predict_proba(self, table):
        Counting.rows += len(table)
        chances = np.ones((len(table), self.labels))
        chances[:, 0] = np.exp(table["Urban neighbours"] / 8 + table["access"])
        return chances / chances.sum(axis=1, keepdims=True)


def grown(model):
    """The map after 300 cells go from cropland to urban."""
    study = model.study
    totals = study.history.start.km2 + np.array([3, 0, -3, 0])
    table = pd.DataFrame([totals], columns=study.legend.names).assign(year=2030)
    return model.run(step=10, demand=lucc.TotalsTable(table, study.history)).cover(2030)


def built(model):
    return (grown(model) == URBAN) & (model.study.start_cover == CROPLAND)


def open_cropland(study):
    return (study.start_cover == CROPLAND) & (np.indices((120, 120))[0] < PARK)


def test_change_takes_the_best_open_cells_of_a_raster(study):
    model = lucc.fit(study, potentials={"Urban": FIELD})
    after, new = grown(model), built(model)
    assert (after == URBAN).sum() == (study.start_cover == URBAN).sum() + 300
    assert (after[PARK:] == study.start_cover[PARK:]).all()
    passed_over = FIELD[open_cropland(study) & (after == CROPLAND)]
    assert (passed_over > FIELD[new].min()).sum() < 0.15 * new.sum()
    assert "grow from the edges" in model.notes[0]


def test_only_the_order_of_a_raster_counts_in_any_form(study, tmp_path):
    expected = grown(lucc.fit(study, potentials={"Urban": FIELD}))
    labelled = study.dataset.elevation.copy(data=FIELD)
    for given in (0.5 + FIELD / 1e4, write_raster(tmp_path / "p.tif", np.exp(FIELD)), labelled[::-1]):
        assert (grown(lucc.fit(study, potentials={1: given})) == expected).mean() > 0.999


def test_a_coarser_raster_is_aligned(study, tmp_path):
    path = write_raster(tmp_path / "p.tif", FIELD[1::3, 1::3], transform=HECTARE_CELLS @ Affine.scale(3))
    model = lucc.fit(study, potentials={"Urban": str(path)})
    assert "resampled" in model.notes[0]
    assert (built(model) & built(lucc.fit(study, potentials={"Urban": FIELD}))).sum() > 0.85 * built(model).sum()


def test_a_transition_overrides_its_class_and_holes_come_last(study):
    holed = np.where(FIELD < 0, np.nan, -FIELD)
    model = lucc.fit(study, potentials={("Cropland", "Urban"): holed, "Urban": FIELD})
    assert 0 <= FIELD[built(model)].min() < FIELD[built(model)].max() < 0.5
    assert "Cropland → Urban has no value on" in model.notes[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"potentials": {"Urbn": FIELD}}, "Did you mean 'Urban'"),
        ({"potentials": {"Urban": FIELD[:50]}}, "50 × 120 cells where the land cover has 120 × 120"),
        ({"potentials": {"Urban": FIELD * np.nan}}, "no value on any cell"),
        ({"potentials": {"Urban": FIELD, 1: FIELD}}, "two potentials for Urban"),
        ({"potentials": {(1, "Urban"): FIELD}}, "two different"),
        ({"potentials": {"Urban": 0.5}}, "a path, a DataArray or an array"),
        ({"potentials": {"Urban": "absent.tif"}}, "does not exist"),
        ({"potentials": FIELD}, "dictionary by class"),
        ({"potentials": {1: FIELD}, "settings": lucc.Settings(steps=3)}, "take no settings"),
        ({"potentials": {1: FIELD}, "method": "lcm"}, "Choose one"),
        ({"learner": LogisticRegression}, "no object with `fit` and `predict_proba`"),
    ],
)
def test_bad_input_is_refused(study, options, message):
    with pytest.raises(lucc.InputError, match=message):
        lucc.fit(study, **options)


def test_bad_probabilities_are_refused(study):
    class Blank(Counting):
        def predict_proba(self, table):
            return super().predict_proba(table) * np.nan

    with pytest.raises(lucc.InputError, match=r"Blank\.predict_proba .* must hold a probability"):
        lucc.fit(study, learner=Blank()).run(to=2025)


def test_the_command_line_takes_potentials(study, study_file, tmp_path):
    path = write_raster(tmp_path / "a=b.tif", FIELD)
    main(["run", str(study_file), "--out", str(tmp_path / "out"), "--to", "2030", "--potentials", f"Cropland:1={path}"])
    expected = lucc.fit(study, potentials={(3, 1): FIELD}).run(to=2030).landcover.sel(year=2030)
    with rasterio.open(tmp_path / "out" / "landcover_2030.tif") as file:
        assert (file.read(1) == expected).all()


def test_a_learner_is_cloned_for_each_class_that_changed(study):
    given = RandomForestClassifier(10, min_samples_leaf=5)
    model = lucc.fit(study, learner=given)
    assert not hasattr(given, "classes_") and given.random_state is None
    assert {CROPLAND, FOREST} <= set(model.fitted) and WATER not in model.fitted
    names = set(model.fitted[CROPLAND].learner.feature_names_in_)
    assert {"access", "Urban neighbours", "Forest in 12 × 12"} <= names
    run = model.run(to=2040)
    assert run.areas.query("year == 2040").area_km2.tolist() == pytest.approx(run.plan.areas_km2.loc[2040].tolist())
    assert (run.cover(2040)[PARK:] == study.start_cover[PARK:]).all()
    again = lucc.fit(study, learner=given)
    assert again.digest == model.digest and (again.run(to=2040).cover(2040) == run.cover(2040)).all()


def test_a_run_predicts_only_around_change_and_loses_nothing_by_it(study, monkeypatch):
    model = lucc.fit(study, learner=Counting()).prepare()
    Counting.rows = 0
    sparing = model.run().cover(2090)
    few, Counting.rows = Counting.rows, 0
    monkeypatch.setattr(LearnerModel, "reach", 120)
    assert (model.run().cover(2090) == sparing).all()
    assert few < Counting.rows / 3


def test_a_learner_follows_shifted_drivers_and_is_explained(study):
    model = lucc.fit(study, learner=LogisticRegression(solver="newton-cg"))
    usual = model.run(to=2050)
    assert model.drift(lucc.Scenario(shift={"access": 2.0}), 2050).points[URBAN, ..., CROPLAND].mean() > 5
    ranking = lucc.Explanation(model).importance("Cropland", "Urban").query("is_driver")
    assert ranking.factor.iloc[0] == "access"
    row, column = np.argwhere((usual.cover(2025) == URBAN) & (study.start_cover == CROPLAND))[0]
    story = lucc.explain(usual, *(HECTARE_CELLS @ (column + 0.5, row + 0.5)))
    assert story.pushes.query("year == 2025").log_odds.sum() > 1


@pytest.mark.parametrize("own", [{"learner": Counting()}, {"potentials": {"Urban": FIELD}}])
def test_both_run_by_zone(study, own):
    run = lucc.fit(study, by="halves", **own).run(to=2030)
    assert run.areas.query("year == 2030").area_km2.tolist() == pytest.approx(run.plan.areas_km2.loc[2030].tolist())


def test_validation_works_and_the_later_map_does_not_leak(tmp_path):
    maps, drivers = valley()
    learner, results = LogisticRegression(solver="newton-cg"), []
    for name, last in (("true", maps[2020]), ("other", maps[2020][::-1].copy())):
        study = make_study(tmp_path / name, maps | {2020: last}, drivers=drivers, extra=CLASSES)
        results.append(lucc.validate(study, learner=learner, step=5))
    assert results[0].model.digest == results[1].model.digest
    assert results[0].to_dict()["figure_of_merit"] > 0.3
    study = results[0].study
    good, bad = (lucc.validate(study, potentials={"Urban": sign * drivers["access"]}, step=5) for sign in (1, -1))
    assert good.auc.auc["Urban"] > 0.9 > 0.1 > bad.auc.auc["Urban"]
    assert lucc.validate(study.until(2010), learner=learner, step=10).to_dict()["kind"] == "fit"
