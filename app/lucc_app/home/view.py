"""The tab from which a visitor saves the scenario and its results, or opens a saved one."""

import asyncio
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from io import BytesIO
from typing import TYPE_CHECKING

import panel as pn
import param

from lucc_core import METHODS, InputError, Run, SavedScenario, Study
from lucc_core.assessment import Hindcast
from lucc_core.assessment.hindcast import hindcast_starts
from lucc_core.saving.model_file import SUFFIX, model_bytes
from lucc_core.study.schema import MAX_FILE_BYTES

from ..background import is_served
from ..tasks import shared_task
from ..trust.hindcasts import Recipe, hindcasting
from ..views.card import STYLESHEET, Text, column, markup, row
from ..views.forms import Message, TextUpload, form, line
from .files import maps_bytes, tables_bytes
from .link import is_whole, query_of
from .pictures import animation_bytes
from .report import report_html
from .restoring import restore

if TYPE_CHECKING:
    from ..dashboard import Dashboard

# A whole room downloads at the same moment, so files are made one at a time.
_PACKING = ThreadPoolExecutor(1, thread_name_prefix="lucc-packing")


class TakeHome(pn.viewable.Viewer):
    """Downloads of the dashboard's run, and the upload of a scenario file."""

    def __init__(self, dashboard: "Dashboard") -> None:
        super().__init__()
        self._dashboard, self._simulation = dashboard, dashboard.simulation
        self._state, self._link, self._opened = Text(css_classes=["caption"]), Text(), Message()
        self._buttons: list[pn.widgets.FileDownload] = []
        offer, simulation = self._offer, self._simulation
        results = [
            offer("Report", "report.html", self._report, "One page to mail or print: maps, charts, assumptions, "
                  "how far the model can be trusted, and the data's credits. The first takes a while."),
            offer("Animation", "landcover.gif", partial(_packed, animation_bytes), "Every year, for slides."),
            offer("Maps", "maps.zip", partial(_packed, maps_bytes), "A GeoTIFF of each year, which opens with its "
                  "colours in a GIS."),
            offer("Tables", "tables.zip", partial(_packed, tables_bytes), "Areas, transitions and consequences, as CSV "
                  "files for a spreadsheet."),
        ]  # fmt: skip
        scenario = offer("Scenario file", "scenario.toml", partial(_packed, _scenario_bytes), "Levers, drawings, "
                         "assumptions and seed. Open it here again, or give it to lucc run.")  # fmt: skip
        self._model = offer("Model file", f"scenario{SUFFIX}", partial(_packed, lambda run: model_bytes(run.model)),
                            "Keep it beside the scenario file to get the same maps on another computer.")  # fmt: skip
        upload = TextUpload(self._open, most_bytes=MAX_FILE_BYTES, accept=".toml")
        self._layout = row(
            form("Take the results home", self._state, *results),
            column(
                form("Keep the scenario", self._link, scenario, self._model),
                form("Open a scenario file", upload, self._opened),
            ),
        )
        self._refresh()
        simulation.param.watch(self._refresh, ["plan", "reached", "problem"])

    def __panel__(self) -> pn.Row:
        return self._layout

    def _offer(self, label: str, name: str, make: Callable[[Run], Awaitable[bytes]], meaning: str) -> pn.Row:
        async def content() -> BytesIO:
            button.loading = True
            try:
                return BytesIO(await make(self._simulation.run))
            finally:
                button.loading = False

        button = pn.widgets.FileDownload(callback=content, filename=name, label=label, margin=0)
        button.param.update(css_classes=["button", "primary", "offer"], stylesheets=[STYLESHEET])
        self._buttons.append(button)
        return line(button, Text(markup("{}", meaning), align="center"), style="bar")

    def _refresh(self, *_events: param.parameterized.Event) -> None:
        simulation = self._simulation
        years, study = simulation.plan.years, simulation.study
        ready = simulation.reached == years[-1] and not simulation.problem
        for button in self._buttons:
            button.disabled = not ready
        self._model.visible = simulation.model.method in METHODS
        waiting = simulation.problem or f"The files are ready when the run has reached {years[-1]}."
        self._state.object = markup("{}", f"{study.name}, {years[0]}–{years[-1]}. {study.notice}" if ready else waiting)
        self._link.visible = is_served()
        self._link.object = (
            "This page's address holds your whole scenario. Bookmark it, or send it to someone in the room."
            if is_whole(query_of(self._dashboard))
            else "<b>Your drawings and tables are too large for this page's address.</b> Save the scenario file."
        )

    def _open(self, name: str, content: str | None) -> None:
        try:
            if content is None:
                raise InputError(f"{name} is larger than {MAX_FILE_BYTES // 10**6} MB, so it is no scenario file.")
            restore(self._dashboard, SavedScenario.from_toml(content), self._opened, success="The scenario is open.")
        except InputError as error:
            self._opened.refuse("Not opened; your scenario is as it was.", error)

    async def _report(self, run: Run) -> bytes:
        hindcast: Hindcast | str = "The dashboard hindcasts its four methods only."
        if run.model.method in METHODS:
            task = _judging(run.study, Recipe.of(run.model))
            await task.follow(lambda: None)
            hindcast = task.result or f"The hindcast failed: {task.problem}"
        return await _packed(lambda run: report_html(run, hindcast=hindcast).encode(), run)


@shared_task("Hindcasting", keep=1)
def _judging(study: Study, recipe: Recipe) -> Hindcast:
    """The hindcast with which the Validation tab opens, and its verdict."""
    end = study.years[-1]
    hindcast = hindcasting(study, recipe, hindcast_starts(study, end)[-1], end, 0).wait()
    _ = hindcast.verdict
    return hindcast


async def _packed(make: Callable[[Run], bytes], run: Run) -> bytes:
    return await asyncio.wrap_future(_PACKING.submit(make, run))


def _scenario_bytes(run: Run) -> bytes:
    notice = f"# {run.study.notice}\n" if run.study.notice else ""
    return (notice + SavedScenario.of(run).to_toml()).encode()
