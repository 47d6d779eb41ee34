"""The charts of scores, intensities and changes, without a browser."""

import holoviews as hv
import numpy as np
import pytest
from builders import write_raster, write_valley
from lucc_app import AssessmentView
from lucc_app.views.agreement import AgreementLayer
from lucc_app.views.changes import amplitude_chart, density_chart, map_chart
from lucc_app.views.intensity import category_chart, interval_chart, transition_chart
from lucc_app.views.merit import block_error_chart, components_chart, resolution_chart
from lucc_app.views.pyramid import Window

import lucc_core as lucc
from lucc_core.assessment import future_intensity, intensity_analysis
from lucc_core.assessment.intensity import three_changes
from lucc_core.simulation.changes import change_amplitude


def bars(chart):
    return chart.plot.Rectangles.I.dframe()


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("valley")
    write_raster(folder / "halves.tif", np.uint8(1 + (np.indices((60, 60))[1] >= 30)))
    study = lucc.open_study(write_valley(folder, size=60, extra='[zones]\nhalves = "halves.tif"'))
    return lucc.fit(study).run(to=2035)


@pytest.mark.parametrize("pattern", ["scattered", "striped"])
def test_zoomed_out_each_component_keeps_its_share_of_the_map(pattern):
    rng, shape = np.random.default_rng(0), (1600, 1600)
    outcome = rng.choice(5, shape, p=[0.1, 0.02, 0.01, 0.07, 0.8])
    if pattern == "striped":
        outcome = np.where(np.indices(shape)[0] % 8 == 0, 1, 0)
    scored = lucc.assess(
        np.ones(shape, np.uint8), np.uint8([2, 2, 2, 1, 1])[outcome], np.uint8([1, 2, 3, 2, 1])[outcome]
    )
    layer = AgreementLayer(scored)
    picture = layer.draw(Window(0, 1600, 0, 1600), 8).values
    assert np.bincount(picture.ravel(), minlength=5) / picture.size == pytest.approx(scored.components.share, rel=0.25)
    assert (layer.draw(Window(80, 160, 40, 400), 8).values == picture[10:20, 5:50]).all()
    assert (layer.draw(Window(5, 50, 7, 70), 1).values == outcome[5:50, 7:70]).all()


def test_the_components_are_stacked_as_shares_of_the_area():
    chart = components_chart(lucc.assess([[1] * 5], [[2, 2, 2, 1, 1]], [[1, 1, 2, 2, 1]]))
    model = bars(chart).iloc[:4]
    assert dict(zip(model.what, model.x1 - model.x0, strict=True)) == {
        "Miss": 40,
        "Hit": 20,
        "Wrong hit": 0,
        "False alarm": 20,
    }
    assert model.x1.max() == 80


def test_losses_go_left_and_gains_right_against_their_uniform_lines():
    intensity = intensity_analysis({(2000, 2010): [[40, 10], [0, 50]]})
    drawn = bars(category_chart(intensity))
    assert (drawn.x0.min(), drawn.x1.max()) == pytest.approx((-100 * 10 / 500, 100 * 10 / 600))
    assert sorted(set(category_chart(intensity).plot.Segments.I["x0"])) == pytest.approx([-1, 1])
    axis = hv.render(category_chart(intensity).plot).yaxis[0]
    assert (axis.ticker.ticks, axis.formatter.args["names"]) == ([0, -1], ["Class 0", "Class 1"])
    with pytest.raises(lucc.InputError, match="There is no class 'Town'"):
        transition_chart(intensity, "Town")


@pytest.mark.parametrize("later", [[[1, 1, 1]], [[1, 2, 2]]], ids=["one class", "a new class"])
def test_maps_with_little_or_no_change_are_drawn(later):
    scored = lucc.assess([[1, 1, 1]], later, [[1, 1, 1]])
    levels = (chart(scored.intensity) for chart in (interval_chart, category_chart, transition_chart))
    for chart in (*levels, components_chart(scored), resolution_chart(scored), block_error_chart(scored)):
        figure = hv.render(chart.plot)
        assert figure.x_range.start < figure.x_range.end
    assert AssessmentView(scored).__panel__().get_root().children


def test_the_future_is_shown_up_to_the_year_asked_for(run):
    intensity = future_intensity(run, until=2030)
    assert intensity.interval.period.tolist() == ["2000–2010", "2010–2020", "2020–2025", "2025–2030"]
    assert [name for _, name in category_chart(intensity).key] == [
        "Observed 2010–2020",
        "Simulated 2025–2030",
        "Uniform",
    ]


def test_every_interval_of_calibration_has_its_own_bars():
    changes = {(year, year + 10): [[40, year % 100 + 1], [0, 50]] for year in range(2000, 2040, 10)}
    *past, last = changes.items()
    intensity = three_changes(calibration=dict(past), simulated=dict([last]), validation=dict([last]))
    for chart in (category_chart(intensity), transition_chart(intensity, 1)):
        assert [name for _, name in chart.key[:3]] == [f"Calibration {start}–{end}" for (start, end), _ in past]
        assert len({color for color, _ in chart.key}) == 6
    assert bars(category_chart(intensity)).y0.nunique() == 2 * 5


def test_a_chart_takes_a_users_own_element(run):
    chart = amplitude_chart(run, "halves", "Urban")
    assert len((chart * hv.VLine(5)).plot) == len(chart.plot) + 1
    assert len((chart + hv.Curve([1, 2])).get_root().children) == 2


def test_a_map_chart_has_the_year_or_its_change(run):
    assert (map_chart(run, 2030).plot.data == run.cover(2030)).all()
    chart, classes = map_chart(run, change=True), len(run.study.legend)
    changed = (chart.plot.data >= classes) & (run.study.start_cover < classes)
    assert (changed == (run.cover(2035) != run.study.start_cover)).all()
    assert (chart.title, set(chart.table.year)) == ("Change, 2020–2035", {2035})


def test_amplitude_and_density_show_the_runs_change(run):
    table = change_amplitude(run, "halves").query("name == 'Urban'")
    assert bars(amplitude_chart(run, "halves", "Urban")).x1.tolist() == sorted(table.amplitude_percent, reverse=True)
    chart = density_chart(run, "Urban", radius=100)
    gained = (run.cover(2035) == 0).sum() - (run.study.start_cover == 0).sum()
    assert [label for _, label in chart.key][::2] == [f"-{gained}", "+0", f"+{gained}"]
    # Every cell is within the radius of every other, so all have the strongest shade, or lie outside.
    assert np.unique(chart.plot.data).tolist() == [40, 41]
