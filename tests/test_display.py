from builders import make_study, valley

import lucc_core as lucc

NAME = "<b>Town</b> & $co$"


def test_results_show_themselves_with_names_as_text(tmp_path):
    maps, drivers = valley(40)
    extra = f'[classes]\n1 = {{ name = "{NAME}", role = "urban" }}'
    study = make_study(tmp_path, maps, drivers=drivers, top="synthetic = true", extra=extra)
    model = lucc.fit(study)
    run = model.run(to=2030)
    for result in (study, run, run.plan):
        page = result._repr_html_()
        assert "&lt;b&gt;Town&lt;/b&gt; &amp; $co$" in page
        assert NAME not in page
    for result in (study, model, run):
        assert "Synthetic land cover" in result._repr_html_()
    assert run._repr_html_().count("<img") == 2


def test_a_scenario_shows_its_levers_in_words():
    page = lucc.Scenario(gdp=4.5, horizon=2060)._repr_html_()
    for text in ("Scenario: custom", "RCP6.0", "4.5 (% a year)", "Steady (P2)", "horizon: 2060"):
        assert text in page
