"""A wrong kind of object, given to a public name, is refused with the remedy."""

import numpy as np
import pytest

import lucc_core as lucc

SLIPS = {
    "Markov(study)": "Give study.history",
    "SystemDynamics(study)": "Give study.history",
    "TotalsTable('totals.csv', study)": "Give study.history",
    "Pances({}, study, preset='NC')": "Give study.history",
    "StockFlowModel('land.mdl', study)": "Give study.history",
    "TotalsTable({'year': [2050]}, study.history)": "is no table. Give a DataFrame",
    "Pances('lost.toml', study.history, preset='NC')": "cannot be read",
    "ZonalDemand.each(study.history, 'districts', Markov)": "Give the study itself",
    "SystemDynamics(study.history).curves('fast', 2050)": "Scenario.preset",
    "SystemDynamics(study.history).describe('gdp', 3)": "no named pattern",
    "Scenario('fast')": "Scenario.preset",
    "Scenario().with_text('shift.dem', '1,500')": "may mark decimals or thousands",
    "validate(study, demand=Markov(study.history))": "as in demand=Markov",
    "open_study(study)": "is not a path",
    "open_model('ours.lucc-model', 'zhejiang')": "Open it with open_study",
    "save_model(study, 'ours.lucc-model')": "Give what fit returns",
    "save_scenario('fast', 'ours.toml')": "Scenario.preset",
    "save_scenario(Scenario(), 'ours.toml', model=True)": "such as run.model",
    "write_analysis(study, 'analysis')": "what model.run",
}


@pytest.mark.parametrize("call", SLIPS)
def test_the_message_has_the_remedy(call, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    study = lucc.make_study({2000: np.array([[1, 2]]), 2010: np.array([[1, 1]])}, cell_size=30)
    with pytest.raises(lucc.InputError, match=SLIPS[call]):
        eval(call, {**vars(lucc), "study": study})
    assert not list(tmp_path.iterdir())
