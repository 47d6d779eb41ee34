import pytest

from lucc_core import InputError, Scenario
from lucc_core.scenario import PRESETS


def test_the_default_is_the_baseline_and_presets_know_their_names():
    assert Scenario().preset_name == "baseline"
    assert [Scenario.preset(name).preset_name for name in PRESETS] == list(PRESETS)
    assert Scenario.preset("slow", gdp=2).preset_name is None


def test_a_changed_copy_leaves_the_original():
    original = Scenario(horizon=2050)
    assert original.changed(gdp=2).settings == {**original.settings, "gdp": 2}
    assert original.gdp == "G2"


@pytest.mark.parametrize(
    ("key", "text", "value"),
    [
        ("rcp", "RCP4.5", "rcp45"),
        ("rcp", "SSP2-4.5", "ssp245"),
        ("gdp", " g3 ", "G3"),
        ("gdp", "2,5 %", 2.5),
        ("population", "−0.5", -0.5),
        ("horizon", "2050", 2050),
    ],
)
def test_settings_as_typed(key, text, value):
    assert Scenario().with_text(key, text).settings[key] == value


@pytest.mark.parametrize(
    ("key", "text", "message"),
    [
        ("gpd", "3", "Did you mean 'gdp'"),
        ("name", "2050", "no setting 'name'"),
        ("gdp", "50", "a number from -2 to 20"),
        ("gdp", "nan", "gdp cannot be nan"),
        ("rcp", "4.5", "one of rcp26"),
        ("horizon", "soon", "horizon cannot be 'soon'. Use a year"),
        ("horizon", "20500", "horizon cannot be 20500"),
    ],
)
def test_bad_settings_name_the_choices(key, text, message):
    with pytest.raises(InputError, match=message):
        Scenario().with_text(key, text)


def test_the_horizon_comes_after_the_last_map():
    assert Scenario().horizon_after(2014) == 2084
    with pytest.raises(InputError, match="must come after the last map, of 2014"):
        Scenario(horizon=2014).horizon_after(2014)
