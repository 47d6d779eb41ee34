"""Drivers that change with time move change, under the default method."""

import numpy as np
import pandas as pd
import pytest
from builders import make_study, write_raster

import lucc_core as lucc


def warming_study(folder, size):
    """Class 2 appears at random in a belt of about 15 °C, on land that cools by 10 °C from west to east."""
    temperature = np.broadcast_to(np.linspace(20, 10, size), (size, size))
    temperature = temperature + np.random.default_rng(0).normal(0, 0.6, (size, size))
    first = np.ones((size, size), np.uint8)
    arrives = (np.abs(temperature - 15) < 0.7) & (np.random.default_rng(1).random(first.shape) < 0.05)
    write_raster(folder / "warmth.tif", np.float32(temperature))
    extra = 'warmth = { path = "warmth.tif", warming = true }'
    return make_study(folder, {2000: first, 2010: first + arrives}, extra=extra), temperature


# The larger map works out the drift on blocks, and the smaller cell by cell.
@pytest.mark.parametrize("size", [150, 600])
def test_a_warmer_pathway_moves_change_to_cooler_land(tmp_path, size):
    study, temperature = warming_study(tmp_path, size)
    start = study.history.start.cells
    gain = np.array([-1, 1]) * size**2 // 200
    table = pd.DataFrame([[2070, *start], [2080, *(start + gain)]], columns=["year", 1, 2])
    model, demand = lucc.fit(study), lucc.TotalsTable(table, study.history, unit="cells")

    def warmth_of_new_land(rcp):
        run = model.run(lucc.Scenario(rcp=rcp), step=10, demand=demand)
        return temperature[run.cover(2080) != run.cover(2070)].mean()

    assert warmth_of_new_land("rcp85") < warmth_of_new_land("rcp26") - 0.5
