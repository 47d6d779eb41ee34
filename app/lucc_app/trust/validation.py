"""Can the model be trusted? A hindcast, replayed year by year."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import panel as pn
import param

import lucc_core as lucc
from lucc_core.assessment import Hindcast
from lucc_core.assessment.hindcast import Totals, hindcast_starts
from lucc_core.methods.fitting import METHODS

from ..views.card import STYLESHEET, Text, column
from ..views.controls import choice, dropdown
from ..views.forms import Message
from ..views.waiting import Waiting
from .hindcasts import Recipe, Replay, hindcasting, replaying
from .replay import ReplayView

if TYPE_CHECKING:
    from ..dashboard import Dashboard


class Validation(pn.viewable.Viewer):
    """The hindcast of a study, with its controls, for a served page or a notebook cell.

    Given a model, it fits that model's method again with its zones and settings. Given a study, it fits `method`.
    With a `height` of None the view fills its container.
    """

    recipe = param.Parameter(doc="The `Recipe` of the model to judge.")
    interval: param.Selector = param.Selector(
        label="Predict", doc="The years of the start map and of the map to predict."
    )
    totals: param.Selector = param.Selector(objects={"Observed totals": "observed", "Forecast totals": "forecast"})

    def __init__(
        self, source: lucc.Study | lucc.Model, *, method: str = "default", seed: int = 0, height: int | None = 780
    ) -> None:
        study, recipe = (
            (source.study, Recipe.of(source)) if isinstance(source, lucc.Model) else (source, Recipe(method))
        )
        super().__init__(recipe=recipe)
        self._study, self._seed, self._height = study, seed, height
        self.param.interval.objects = {
            f"{end} from {start}" + " (a fit)" * (start == study.years[0]): (start, end)
            for end in reversed(study.years[1:])
            for start in reversed(hindcast_starts(study, end))
        }
        self.interval = next(iter(self.param.interval.objects))
        self._totals, self._meaning = choice(self.param.totals), Text(css_classes=["caption", "meaning"])
        self._body = column(style="view")
        self.replay: ReplayView | None = None
        self._restart()
        self.param.watch(self._restart, ["recipe", "interval", "totals"])

    def __panel__(self) -> pn.Column:
        interval = dropdown(self.param.interval)
        interval.disabled = len(self.param.interval.objects) == 1
        styled: dict[str, Any] = {"sizing_mode": "stretch_width", "stylesheets": [STYLESHEET]}
        controls = pn.Row(interval, self._totals, self._meaning, css_classes=["toolbar"], **styled)
        if self._height is None:
            return column(controls, self._body)
        return pn.Column(controls, self._body, height=self._height, css_classes=["dashboard"], **styled)

    def _restart(self, *_events: param.parameterized.Event) -> None:
        if self.replay is not None:
            self.replay.close()
        (start, end), first, self.replay = self.interval, self._study.years[0], None
        is_fit, chosen = start == first, (self.recipe, self.interval, self.totals)
        totals: Totals = "observed" if is_fit else self.totals
        if is_fit:
            meaning = f"A fit, not a validation: the map of {end} trains the model, as no earlier change is known."
        elif totals == "observed":
            meaning = f"Trained on {first}–{start} and given the class totals of {end}: this tests where change is put."
        else:
            meaning = (
                f"Trained on {first}–{start} and told nothing later: this tests how much changes as well as where."
            )

        def then(build: Callable[[Any], Any]) -> Callable[[Any], Any]:
            # Work that a newer choice has overtaken starts nothing more.
            return lambda result: build(result) if chosen == (self.recipe, self.interval, self.totals) else ""

        def replayed(hindcast: Hindcast) -> Waiting:
            self._held = replaying(hindcast, totals)
            return Waiting(self._held, then(self._show))

        task = hindcasting(self._study, self.recipe, start, end, self._seed)
        with pn.io.hold():
            self._meaning.object, self._totals.visible = meaning, not is_fit
            self._body.objects = [Waiting(task, then(replayed), hint="This is done once, for all visitors.")]

    def _show(self, replay: Replay) -> ReplayView:
        if self.replay is not None:
            self.replay.close()
        self.replay = ReplayView(replay)
        return self.replay


def validation_view(dashboard: "Dashboard") -> pn.Column:
    """The hindcast of the model that the dashboard runs."""
    simulation, note = dashboard.simulation, Message()

    def recipe() -> Recipe:
        note.say()
        try:
            return Recipe.of(simulation.model)
        except lucc.InputError as error:
            note.say(f"This is the hindcast of the default method. {error}")
            return Recipe()

    async def follow() -> None:
        # Param cannot tell that two recipes are equal, and would start again.
        if validation.recipe != (wanted := recipe()):
            validation.recipe = wanted

    recipe()
    validation = Validation(simulation.model if simulation.model.method in METHODS else simulation.study, height=None)
    simulation.param.watch(dashboard.navigation.while_open(follow), "model")
    return column(note, validation)
