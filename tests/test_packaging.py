import re
import tomllib

from conftest import ROOT
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]


def test_the_conda_environment_has_the_same_dependencies():
    listed = set(re.findall(r"^  - (\S+)$", (ROOT / "environment.yml").read_text("utf-8"), re.MULTILINE))
    conda_only = {"conda-forge", "nodefaults", "python>=3.11", "jupyterlab", "sqlite>=3.45", "pip", "pip:"}
    assert {entry.replace("pytorch-cpu", "torch") for entry in listed - conda_only} == set(PROJECT["dependencies"])


def test_every_dependency_has_a_tested_version_within_its_range():
    lines = (ROOT / "constraints.txt").read_text("utf-8").splitlines()
    pins = {canonicalize_name(line.split("==")[0]): line.split("==")[1] for line in lines if "==" in line}
    for requirement in map(Requirement, [*PROJECT["dependencies"], *PROJECT["optional-dependencies"]["dev"]]):
        assert pins[canonicalize_name(requirement.name)] in requirement.specifier
