"""What a visitor waits for, measured in Chromium.

python benchmarks/browser.py levers STUDY     from releasing a lever to the new area chart and the first new map
python benchmarks/browser.py moves STUDY      from a move of the year slider, a zoom or a pan to the new picture
python benchmarks/browser.py start [STUDY]    from starting the server to the first map, with an empty and a full cache
"""

import argparse
import os
import runpy
import statistics
import tempfile
import time
from pathlib import Path
from typing import Any

HELPERS = runpy.run_path(str(Path(__file__).resolve().parents[1] / "tests" / "browser.py"))
Visit, chromium, served = (HELPERS[name] for name in ("Visit", "chromium", "served"))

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


def time_moves(study: str, repeats: int) -> None:
    with served(study) as url, chromium() as browser:
        visit = Visit(browser, url, width=1920, height=1080)
        visit.wait_for_map()
        page, slider = visit.page, visit.page.locator(".years .noUi-handle")
        visit.wait_for_end(int(float(slider.get_attribute("aria-valuemax"))))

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
        slider = visit.page.locator(".years .noUi-handle")
        first, last = (int(float(slider.get_attribute(f"aria-value{end}"))) for end in ("min", "max"))
        for moment, wait_for in (("after a run", last), ("during a run", first + 15)):
            timings = []
            for repeat in range(repeats):
                visit.page.get_by_role("heading", name=f"Land cover in {wait_for}").wait_for()
                visit.page.evaluate(STOPWATCH, [HELPERS["AREAS"], HELPERS["MAP"], first + 5])
                visit.drag("gdp", 0.3 + 0.4 * (repeat % 2) + 0.02 * repeat)
                timings.append(visit.page.evaluate("window.timings"))
            visit.page.get_by_role("button", name="Baseline").click()
            for name, times in zip(("area chart", "first new map"), zip(*timings, strict=True), strict=True):
                print(f"Lever {moment}, {name}: median {statistics.median(times):.0f} ms, worst {max(times):.0f} ms")


def time_start(study: str) -> None:
    with tempfile.TemporaryDirectory() as cache, chromium() as browser:
        options: dict[str, Any] = {"env": {**os.environ, "LUCC_CACHE": cache, "NUMBA_CACHE_DIR": ""}}
        for start in ("First", "Later"):
            began = time.perf_counter()
            with served(study, **options) as url:
                visit = Visit(browser, url, width=1920, height=1080)
                visit.page.get_by_text("LUCC Studio").wait_for()
                page_seconds = time.perf_counter() - began
                visit.wait_for_map()
                print(f"{start} start: page {page_seconds:.1f} s, map {time.perf_counter() - began:.1f} s")
                visit.page.close()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["levers", "moves", "start"])
    parser.add_argument("study", nargs="?", default="zhejiang")
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()
    if arguments.what == "levers":
        time_levers(arguments.study, arguments.repeats)
    elif arguments.what == "moves":
        time_moves(arguments.study, arguments.repeats)
    else:
        time_start(arguments.study)
