"""The choice of method, which every view follows."""

import panel as pn
import param

import lucc_core as lucc
from lucc_core.methods.fitting import METHODS
from lucc_core.simulation.model import Model

from ..background import Job
from ..session.simulation import Simulation
from ..tasks import shared_task
from ..views.card import STYLESHEET, Text, markup
from ..views.controls import dropdown


@shared_task("Fitting the model", keep=len(METHODS))
def fitting(study: lucc.Study, method: str) -> Model:
    return lucc.fit(study, method).prepare()


class MethodChoice(pn.viewable.Viewer):
    """Fits the chosen method, and then hands its model to the simulation, which keeps the old one until then."""

    method: param.Selector = param.Selector(objects={method.label: name for name, method in METHODS.items()})

    def __init__(self, simulation: Simulation) -> None:
        super().__init__()
        if (given := simulation.model.method) not in METHODS:
            self.param.method.objects = {f"Your own {given}": given, **self.param.method.names}
        self.method = given
        self._simulation, self._given = simulation, simulation.model
        self.status = Text(css_classes=["fitting"], visible=False)
        self.param.watch(Job(self._fit).request, "method")

    def __panel__(self) -> pn.Row:
        return pn.Row(dropdown(self.param.method), css_classes=["method"], align="center", stylesheets=[STYLESHEET])

    async def _fit(self) -> None:
        method, model = self.method, self._given
        if method != model.method:
            task, label = fitting(model.study, method), METHODS[method].label

            def report() -> None:
                doing, fraction = task.progress
                template = '<p><b>Fitting {}.</b> {}<progress max="100" value="{}"></progress></p>'
                self._say(markup(template, label, doing, round(100 * fraction)))

            if not await task.follow(report, wanted=lambda: self.method == method):
                return
            if task.problem:
                template = (
                    '<p class="problem" role="alert"><b>{} cannot be fitted; the scenario is still by {}.</b> {}</p>'
                )
                labels = {name: text for text, name in self.param.method.names.items()}
                self._say(markup(template, label, labels[self._simulation.model.method], task.problem))
                return
            model = task.result
        self._say("")
        self._simulation.model = model

    def _say(self, html: str) -> None:
        self.status.param.update(object=html, visible=bool(html))
