import os
from pathlib import Path

import pytest
from browser import Visit, chromium
from hypothesis import settings

ROOT = Path(__file__).resolve().parents[1]

# Compiled kernels outlive a test run, unlike the studies and models in the cache.
os.environ.setdefault("NUMBA_CACHE_DIR", str(ROOT / ".pytest_cache" / "kernels"))

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LUCC_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def shared():
    """The folder of other people's data, which is not part of the repository."""
    folder = ROOT.parent / "shared"
    if not (folder / "data").is_dir():
        pytest.skip("the real studies are not beside this checkout")
    return folder


# Playwright keeps an event loop running, so a browser that outlived its module would break `asyncio.run` in the next.
@pytest.fixture(scope="module")
def tabs():
    with chromium() as browser:
        yield browser


@pytest.fixture
def visiting(tabs):
    """Opens an address in a new tab. A console error or a request to another host fails the test."""
    visits = []

    def visit(address):
        visits.append(Visit(tabs, address))
        return visits[-1]

    yield visit
    for each in visits:
        each.page.close()
    assert [problem for each in visits for problem in each.problems] == []
