"""Start a dashboard on the loopback interface, and drive it in Chromium."""

import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import pandas as pd
from playwright.sync_api import expect, sync_playwright

APP = Path(__file__).resolve().parents[1] / "app"
PATIENCE_SECONDS = 120
expect.set_options(timeout=60_000)
QUIET_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]

# `lucc.source(column)` is the data behind a plot, and `lucc.digest(column)` changes whenever that column does.
PROBES = """
window.lucc = {
  models: () => (window.Bokeh?.documents ?? []).flatMap((document) => [...document.all_models]),
  source: (column) => lucc.models().find((model) => model.type == "ColumnDataSource" && column in model.data),
  map: () => lucc.models().find((model) => model.renderers?.some?.((r) => r.glyph?.type == "Image") && model.x_range),
  digest(column) {
    let sum = 0
    for (const entry of lucc.source(column)?.data[column] ?? []) {
      for (const value of entry.length === undefined ? [entry] : entry) {
        sum = (sum * 31 + Math.round(1000 * value)) % 1000000007
      }
    }
    return sum
  },
}
"""
MAP, AREAS, SANKEY = "image", "next_km2", "ys"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def listening(command, port, **options):
    """Run `command` until the block ends, and enter it once `port` answers."""
    process = subprocess.Popen([sys.executable, *map(str, command)], **options)
    try:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while True:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            if process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{command} did not start")
            time.sleep(0.05)
        yield process
    finally:
        process.kill()
        process.wait()


@contextmanager
def served(study, *arguments, by="lucc", **options):
    """The address of a dashboard, served by `lucc serve` with its `arguments`, or by `panel serve app`."""
    port = free_port()
    if by == "lucc":
        command, path = ["-c", "from lucc_app.cli import main; main()", "serve", study, "--port", port, *arguments], ""
    else:
        command, path = ["-m", "panel", "serve", APP, "--address", "localhost", "--port", port, "--args", study], "app"
    with listening(command, port, **options):
        yield f"http://localhost:{port}/{path}"


@contextmanager
def chromium():
    """The system's Chromium, or else Playwright's own."""
    as_root = hasattr(os, "geteuid") and os.geteuid() == 0
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), chromium_sandbox=not as_root, args=QUIET_FLAGS
        )
        yield browser
        browser.close()


def press(page, *names):
    for name in names:
        page.get_by_role("button", name=name, exact=True).first.click()


def shown(page, text):
    return page.get_by_text(text).locator("visible=true")


def downloaded(page, button):
    with page.expect_download() as started:
        button.click()
    return started.value


def table_of(page, card):
    """The CSV download of the card of that CSS class."""
    return pd.read_csv(downloaded(page, shown(page.locator(f".card.{card}"), "CSV")).path())


class Visit:
    """One tab. `problems` gathers its console errors, and its requests to other hosts, which are not sent."""

    def __init__(self, browser, url, *, width=1366, height=768):
        self.problems = []
        self.page = page = browser.new_page(viewport={"width": width, "height": height})
        page.set_default_timeout(1000 * PATIENCE_SECONDS)
        page.add_init_script(PROBES)
        page.on("console", lambda message: message.type == "error" and self.problems.append(message.text))
        page.on("pageerror", lambda error: self.problems.append(str(error)))
        page.route(lambda address: urlsplit(address).hostname not in ("localhost", None), self._refuse)
        page.goto(url)

    def _refuse(self, route):
        self.problems.append(f"External request: {route.request.url}")
        route.abort()

    def wait_for_map(self):
        self.page.wait_for_function("lucc.source('image')?.data.image[0].length > 4")

    def wait_for_end(self, year):
        """Wait until the run has been played to `year`, its last."""
        self.page.get_by_role("heading", name=f"Land cover in {year}").wait_for()
        self.page.get_by_role("button", name="Play").wait_for()

    def digest(self, column):
        return self.page.evaluate("(column) => lucc.digest(column)", column)

    def wait_for_change(self, column, digest):
        self.page.wait_for_function("([column, old]) => lucc.digest(column) != old", arg=[column, digest], polling=50)

    def drag(self, slider, fraction):
        """Drag the slider of CSS class `slider` to `fraction` of its length, and let go."""
        track = self.page.locator(f".{slider} .noUi-base").bounding_box()
        self.page.locator(f".{slider} .noUi-handle").hover()
        self.page.mouse.down()
        self.page.mouse.move(track["x"] + fraction * track["width"], track["y"], steps=3)
        self.page.mouse.up()

    def point_at_map(self):
        box = self.page.locator(".wide .bk-events").bounding_box()
        self.page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)

    def map_view(self):
        """Left, right, bottom and top of the map in view, and its size in pixels."""
        return self.page.evaluate(
            "() => { const {x_range: x, y_range: y, inner_width, inner_height} = lucc.map();"
            "return [x.start, x.end, y.start, y.end, inner_width, inner_height] }"
        )
