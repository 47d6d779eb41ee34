"""A run's maps as plain images, and as an animation."""

from collections.abc import Iterable
from io import BytesIO

import numpy as np
from PIL import Image, ImageColor, ImageDraw, ImageFont

from lucc_core import Study
from lucc_core.planning.consequences import AnyRun
from lucc_core.progress import track

from ..views.layers import CoverLayer, Layer
from ..views.map import ground_scale
from ..views.plotting import INK, MUTED, NOTICE, shortened
from ..views.pyramid import Window

_FRAME_PIXELS, _KEY_PIXELS, _MARGIN, _LINE = 720, 230, 16, 22
_STEP_MILLISECONDS, _LAST_MILLISECONDS = 500, 2000


def cover_layer(run: AnyRun, year: int) -> CoverLayer:
    return CoverLayer(run.study.legend, lambda: run.cover(year), title=f"Land cover in {year}")


def picture(study: Study, layer: Layer, *, pixels: int) -> Image.Image:
    """The whole map on white, north up and true to shape, with `pixels` along its longer side."""
    grid = study.grid.north_up if study.grid.transform.is_identity else study.grid
    drawn = layer.draw(Window(0, grid.height, 0, grid.width), max(max(grid.shape) / pixels, 1))
    colors = np.array([ImageColor.getrgb(color) for color in (*layer.palette.colors, "white")], np.uint8)
    step = grid.transform
    values = drawn.values[:: 1 if step.e < 0 else -1, :: 1 if step.a > 0 else -1]
    _, across, upwards = (np.median(metres) for metres in ground_scale(grid))
    ground = np.array(drawn.window.shape[::-1]) * np.abs([step.a * across, step.e * upwards])
    width, height = np.ceil(pixels * ground / ground.max()).astype(int).tolist()
    return Image.fromarray(colors.take(values, axis=0, mode="clip")).resize((width, height), Image.Resampling.NEAREST)


def animation_bytes(run: AnyRun) -> bytes:
    """A GIF of every year. Each frame has the year, the classes, the study's notice and its credit."""
    first, *others = (_frame(run, year) for year in track(run.years, "Drawing the frames"))
    content, durations = BytesIO(), [_STEP_MILLISECONDS] * len(others) + [_LAST_MILLISECONDS]
    first.save(content, "GIF", save_all=True, append_images=others, duration=durations, loop=0)
    return content.getvalue()


def _frame(run: AnyRun, year: int) -> Image.Image:
    study, small = run.study, ImageFont.load_default(14)
    land, left, top = picture(study, cover_layer(run, year), pixels=_FRAME_PIXELS), _FRAME_PIXELS + 2 * _MARGIN, 56
    footer = [(study.notice, NOTICE)] * bool(study.notice)
    footer += [(line, MUTED) for line in _lines(study.credit.split(), small, left + _KEY_PIXELS - 2 * _MARGIN)]
    bottom = top + max(land.height, _LINE * len(study.legend)) + _MARGIN
    frame = Image.new("RGB", (left + _KEY_PIXELS, bottom + _LINE * len(footer) + _MARGIN), "white")
    frame.paste(land, (_MARGIN + (_FRAME_PIXELS - land.width) // 2, top))
    pen = ImageDraw.Draw(frame)
    heading = f"{year}{', simulated' * (year > study.start_year)}"
    pen.text((_MARGIN, _MARGIN), heading, INK, ImageFont.load_default(26))
    for row, kind in enumerate(study.legend):
        y = top + _LINE * row
        pen.rectangle((left, y, left + 15, y + 15), kind.color, MUTED)
        pen.text((left + 24, y), f"{kind.code}  {shortened(kind.name)}", INK, small)
    for row, (line, color) in enumerate(footer):
        pen.text((_MARGIN, bottom + _LINE * row), line, color, small)
    return frame


def _lines(words: Iterable[str], font: ImageFont.ImageFont | ImageFont.FreeTypeFont, pixels: int) -> list[str]:
    lines: list[str] = []
    for word in words:
        if lines and font.getlength(f"{lines[-1]} {word}") <= pixels:
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return lines
