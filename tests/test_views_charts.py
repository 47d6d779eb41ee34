from dataclasses import replace

import holoviews as hv
import numpy as np
import pytest
from bokeh.models import Title
from builders import write_valley
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from lucc_app.views.areas import area_chart
from lucc_app.views.plotting import spread
from lucc_app.views.sankey import SankeyLayout, describe_flows, ranked_changes, sankey

import lucc_core as lucc
from lucc_core.kernels.counting import Crosstab
from lucc_core.simulation.plan import plan_run

CELLS = np.array([[50, 0, 0, 0], [0, 10, 0, 0], [30, 0, 60, 10], [0, 0, 0, 40]])
FLOWS = Crosstab(CELLS, CELLS, 1.0)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return lucc.open_study(write_valley(tmp_path_factory.mktemp("valley"), size=40))


@given(arrays(float, (5, 5), elements=st.integers(0, 9)))
def test_ribbons_keep_the_order_of_the_classes_and_never_overlap_at_their_ends(flows):
    layout = SankeyLayout.of(flows)
    assert np.allclose(layout.thickness * flows.sum(), flows * layout.thickness.sum())
    for tops, thickness in ((layout.leaves, layout.thickness), (layout.arrives.T, layout.thickness.T)):
        edges = np.stack([tops, tops - thickness], axis=-1)[thickness > 0].ravel()
        assert (np.diff([1, *edges, 0]) <= 1e-12).all()


@given(arrays(float, st.integers(0, 10), elements=st.floats(0, 10)))
def test_labels_never_overlap_or_leave_the_plot(heights):
    placed = spread(heights, 1, 10)[np.argsort(heights, kind="stable")]
    assert (np.diff([-0.5, *placed, 10.5]) >= 1 - 1e-9).all()


def test_persistence_is_not_ranked_among_the_changes():
    assert np.transpose(ranked_changes(CELLS)).tolist() == [[2, 0], [2, 3]]


def test_a_ribbon_states_its_area_and_shares(study):
    ribbons = sankey(FLOWS, study).Ribbons.I.dframe().set_index("flow")
    assert list(ribbons.index) == ["Cropland → Forest", "Cropland → Urban"]
    assert ribbons.loc["Cropland → Urban", "area"] == "30 km²"
    assert ribbons.loc["Cropland → Urban", "shares"] == "75.0% of all change, 30.0% of Cropland"
    assert describe_flows(FLOWS, study.legend) == "40 km² changed (20.0%). Largest: Cropland → Urban"
    assert "Water, unchanged" in sankey(FLOWS, study, persistence=True).Ribbons.I["flow"]


def test_five_flows_are_marked(study):
    cells = np.arange(16).reshape(4, 4)
    diagram = sankey(Crosstab(cells, cells, 1.0), study)
    assert diagram.Labels.I["rank"].tolist() == ["1", "2", "3", "4", "5"]
    ribbons = diagram.Ribbons.I.dframe()
    strongest = ribbons[ribbons.opacity == ribbons.opacity.max()]
    assert strongest.area.tolist() == [f"{km2} km²" for km2 in (9, 11, 12, 13, 14)]


def test_no_change_is_an_empty_diagram_with_a_sentence(study):
    still = study.history.start.on_diagonal()
    assert describe_flows(still, study.legend) == "No land has changed class."
    assert not any(
        len(column) for r in hv.render(sankey(still, study)).renderers for column in r.data_source.data.values()
    )


def test_the_area_chart_runs_from_the_first_map_to_the_end_of_the_plan(study):
    plan = plan_run(study, to=2030)
    points = area_chart(study, plan).Scatter.I.dframe()
    urban = points[points.name == "Urban"]
    assert urban.year.tolist() == [2000, 2010, 2020, 2025, 2030]
    assert urban.km2.tolist() == [*study.history.areas_km2.Urban, *plan.areas_km2.Urban[1:]]


def test_charts_compose_and_carry_the_notice_of_a_synthetic_study(study):
    synthetic = replace(study, synthetic=True)
    layout = area_chart(synthetic, plan_run(study)) * hv.HLine(3) + sankey(FLOWS, synthetic)
    assert [title.text for title in hv.render(layout).select({"type": Title})].count(synthetic.notice) == 2
