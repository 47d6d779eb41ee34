"""What a visitor waits for, measured in Chromium.

python benchmarks/browser.py levers STUDY     from releasing a lever to the new area chart and the first new map
python benchmarks/browser.py moves STUDY      from a move of the year slider, a zoom or a pan to the new picture
python benchmarks/browser.py start STUDY      from starting the server to the first map
python benchmarks/browser.py views STUDY      from a click to its drawn result, for every view and download

With --cells in place of STUDY, a synthetic study is made for each number of --classes.
"""

import argparse
import math
import os
import runpy
import statistics
import tempfile
import time
from collections.abc import Callable
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

from synthetic import add_districts, write_synthetic

HELPERS = runpy.run_path(str(Path(__file__).resolve().parents[1] / "tests" / "browser.py"))
Visit, chromium, served, press = (HELPERS[name] for name in ("Visit", "chromium", "served", "press"))
LONGEST_WAIT_MILLISECONDS = 600_000

# Each time ends after the frame in which the new data are painted. The map's title tells the new run's first map
# from a late one of the old run.
STOPWATCH = """
([areas, map, firstStep]) => {
  window.timings = new Promise((resolve) => document.addEventListener("mouseup", (release) => {
    const painted = (isNew) => new Promise((done) => {
      const check = () => isNew() ? setTimeout(() => done(performance.now() - release.timeStamp)) : next()
      const next = () => requestAnimationFrame(check)
      next()
    })
    const lines = lucc.source(areas), image = lucc.source(map), oldLines = lines.data[areas]
    const title = lucc.models().find((model) => model.text?.includes?.("Land cover in"))
    const oldImage = image.data[map]
    const isNewMap = () => title.text.includes(firstStep) && image.data[map] !== oldImage
    resolve(Promise.all([painted(() => lines.data[areas] !== oldLines), painted(isNewMap)]))
  }, {once: true, capture: true}))
}
"""

PICTURE_STOPWATCH = """
([map, event]) => {
  const old = lucc.source(map).data[map]
  window.timing = new Promise((done) => document.addEventListener(event, (input) => {
    const painted = () => setTimeout(() => done(performance.now() - input.timeStamp))
    const check = () => lucc.source(map).data[map] !== old ? painted() : requestAnimationFrame(check)
    requestAnimationFrame(check)
  }, {once: true, capture: true}))
}
"""

YEAR_ON_SHOW = """
([first, last]) => {
  const year = +lucc.models().map((model) => model.text?.match?.(/Land cover in (\\d+)/)?.[1]).find(Boolean)
  return first <= year && year <= last
}
"""

# A view is drawn once its maps have their pictures, and the page has nothing more to receive, lay out or paint.
ACTIVITY = """
() => {
  const note = (time) => { window.busyUntil = Math.max(window.busyUntil ?? 0, time) }
  const painted = () => requestAnimationFrame(() => setTimeout(() => note(performance.now())))
  Bokeh.documents[0].on_change(painted, true)
  new PerformanceObserver((tasks) => tasks.getEntries().forEach((task) => note(task.startTime + task.duration)))
    .observe({type: "longtask"})
  document.addEventListener("pointerup", (input) => note(window.clicked = input.timeStamp), true)
  // Searching the page itself would keep it busy.
  window.says = (sign) => lucc.models().some((model) => String(model.text ?? model.content).includes(sign))
}
"""
IS_DRAWN = """
() => performance.now() - busyUntil > 500 && lucc.models().every((model) => !(model.data?.image?.[0].length <= 4))
"""


def time_views(study: str, pictures: Path | None) -> None:
    with tempfile.TemporaryDirectory() as own, served(study, "--board", f"{own}/board") as url, chromium() as browser:
        visit = Visit(browser, url)
        page = visit.page
        page.set_default_timeout(LONGEST_WAIT_MILLISECONDS)
        visit.wait_for_map()
        page.locator(".years .noUi-handle").press("End")
        visit.wait_for_end(_years(visit)[1])
        page.evaluate(ACTIVITY)

        def report(name: str, until: str = "performance.now()") -> None:
            print(f"{name:<24}{page.evaluate(f'{until} - clicked') / 1000:7.2f} s", flush=True)

        def drawn(name: str, sign: str, *, gone: bool = False) -> None:
            """Report the time since the last click. `sign` is a text that comes, or is `gone`, with the result."""
            page.wait_for_function(f"(sign) => {'!' * gone}says(sign)", arg=sign, polling=50)
            page.wait_for_function(IS_DRAWN, polling=100)
            report(name, "busyUntil")
            if pictures:
                page.screenshot(path=pictures / f"{name.rstrip('?')}.png")

        def view(button: str, sign: str, name: str = "") -> None:
            press(page, button)
            drawn(name or button, sign)

        view("Change", "Change from", "Change layer")
        view("Plan", "What the plan moves")
        view("Work backwards", "against a goal of")
        view("Compare", "Pin this scenario")
        view("Pin", "share seed")
        # While a run plays the page is never at rest.
        press(page, "Fast")
        page.wait_for_function("(sign) => says(sign)", arg="Now\nFast", polling=50)
        report("Compare another run")
        page.wait_for_function(IS_DRAWN, polling=100)
        view("Difference", "Changes only in")
        view("Consequences", "The whole area in")
        if page.evaluate("says('By district')"):
            drawn("Districts", "By district, ")
        drawn("Fragmentation", "Measuring", gone=True)
        view("How sure?", "Each bar spans")
        page.get_by_label("Runs").select_option(label="5")
        view("Run replicates", "How often each cell has", "Five replicates")
        view("Model", "How the levers set", "Assumptions")
        view("Why here?", "The longer the bar")
        drawn("Potential", "ranked by its odds")
        page.locator(".card:visible", has_text="GeoTIFF").locator(".bk-events").click()
        drawn("One cell", ", column ")
        view("Intensity", "Speed of change")
        press(page, "Validation")
        page.wait_for_function("says('Hits and errors by')", polling=50)
        report("Validation, first year")
        page.locator(".third .noUi-handle:visible").press("End")
        drawn("Validation, last year", ", provisional", gone=True)
        view("Block size", "Error against no change")
        view("TOC and AUC", "TOC curve")
        view("Board", "None yet")
        view("Take home", "Take the results home")
        for name in ("Report", "Animation", "Maps", "Tables", "Scenario file", "Model file"):
            with page.expect_download():
                press(page, name)
            report(name)
        print(*visit.problems, sep="\n")


def _years(visit: Any) -> list[int]:
    slider = visit.page.locator(".years .noUi-handle")
    return [int(float(slider.get_attribute(f"aria-value{end}"))) for end in ("min", "max")]


def time_moves(study: str, repeats: int) -> None:
    with served(study) as url, chromium() as browser:
        visit = Visit(browser, url, width=1920, height=1080)
        visit.wait_for_map()
        page, slider = visit.page, visit.page.locator(".years .noUi-handle")
        visit.wait_for_end(_years(visit)[1])

        def zoom() -> None:
            visit.point_at_map()
            page.mouse.wheel(0, -120)

        def pan() -> None:
            visit.point_at_map()
            page.mouse.down()
            page.mouse.move(500, 500)
            page.mouse.up()

        moves = {
            "Year": ("keydown", lambda: slider.press("ArrowLeft")),
            "Zoom": ("wheel", zoom),
            "Pan": ("pointerup", pan),
        }
        for name, (event, move) in moves.items():
            times = []
            for _ in range(repeats):
                page.wait_for_timeout(700)
                page.evaluate(PICTURE_STOPWATCH, [HELPERS["MAP"], event])
                move()
                times.append(page.evaluate("window.timing"))
            print(f"{name}: median {statistics.median(times):.0f} ms, worst {max(times):.0f} ms", flush=True)


def time_levers(study: str, repeats: int) -> None:
    with served(study) as url, chromium() as browser:
        visit = Visit(browser, url, width=1920, height=1080)
        visit.wait_for_map()
        first, last = _years(visit)
        # Each move is to a new value, since the server keeps finished runs.
        places = (0.2 + 0.4 * (move % 2) + 0.013 * move for move in count())
        for moment, years in (("after a run", [last, last]), ("during a run", [first + 15, last - 5])):
            timings = []
            for _ in range(repeats):
                visit.page.wait_for_function(YEAR_ON_SHOW, arg=years, polling=50)
                visit.page.evaluate(STOPWATCH, [HELPERS["AREAS"], HELPERS["MAP"], first + 5])
                visit.drag("gdp", next(places))
                timings.append(visit.page.evaluate("window.timings"))
            for name, times in zip(("area chart", "first new map"), zip(*timings, strict=True), strict=True):
                print(f"Lever {moment}, {name}: median {statistics.median(times):.0f} ms, worst {max(times):.0f} ms")


def time_start(study: str, repeats: int, *, first: bool) -> None:
    with tempfile.TemporaryDirectory() as cache, chromium() as browser:
        environment = os.environ | ({"LUCC_CACHE": cache, "NUMBA_CACHE_DIR": ""} if first else {})
        for start in ["First"] * first + ["Later"] * repeats:
            began = time.perf_counter()
            with served(study, env=environment) as url:
                visit = Visit(browser, url, width=1920, height=1080)
                visit.page.set_default_timeout(LONGEST_WAIT_MILLISECONDS)
                visit.page.get_by_text("LUCC Studio").wait_for()
                page_seconds = time.perf_counter() - began
                visit.wait_for_map()
                print(f"{start} start: page {page_seconds:.1f} s, map {time.perf_counter() - began:.1f} s", flush=True)
                visit.page.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["levers", "moves", "start", "views"])
    parser.add_argument("study", nargs="?", default="zhejiang")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--cached", action="store_true", help="start: use your cache, and time only later starts")
    parser.add_argument("--pictures", type=Path, metavar="FOLDER", help="views: save a screenshot of each")
    parser.add_argument("--cells", type=float)
    parser.add_argument("--classes", type=int, nargs="+", default=[3, 7, 15])
    options = parser.parse_intermixed_args()
    modes: dict[str, Callable[[str], None]] = {
        "levers": partial(time_levers, repeats=options.repeats),
        "moves": partial(time_moves, repeats=options.repeats),
        "start": partial(time_start, repeats=options.repeats, first=not options.cached),
        "views": partial(time_views, pictures=options.pictures),
    }
    if options.cells is None:
        modes[options.what](options.study)
        return
    for classes in options.classes:
        with tempfile.TemporaryDirectory() as folder:
            print(f"{options.cells:,.0f} cells, {classes} classes", flush=True)
            add_districts(path := write_synthetic(Path(folder), round(math.sqrt(options.cells)), classes))
            modes[options.what](str(path))


if __name__ == "__main__":
    main()
