import nbformat
import pytest
from conftest import ROOT
from nbclient import NotebookClient

from lucc_core.demo import demo_study_file

NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))
OPENING = 'open_study("zhejiang")'


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_runs_with_its_one_line_switched_to_a_coarser_demo(path, tmp_path):
    notebook = nbformat.read(path, as_version=4)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert not any(cell.outputs for cell in code), "outputs are not committed"
    (opening,) = [cell for cell in code if OPENING in cell.source]
    opening.source = opening.source.replace(OPENING, f"open_study({str(demo_study_file(1000))!r})")
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": tmp_path}}).execute()
    assert code[-1].outputs or code[-2].outputs
    assert not list(tmp_path.iterdir())
