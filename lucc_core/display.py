"""How results show themselves in a notebook: plain HTML without scripts, in which users' text stays text."""

import base64
import io
from collections.abc import Iterable, Mapping
from html import escape
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

if TYPE_CHECKING:
    from .study.study import Study

_THUMBNAIL_PIXELS = 180


def inert(html: str) -> str:
    """Notebooks would set text between two dollar signs as mathematics."""
    return f'<div class="tex2jax_ignore mathjax_ignore">{html}</div>'


def summary_html(title: str, parts: Iterable[str | pd.DataFrame], *, pictures: str = "") -> str:
    """A title, `pictures` from `thumbnails`, then paragraphs and tables. Empty parts are left out."""
    body = (
        f"<p>{escape(part)}</p>" if isinstance(part, str) else part.to_html(border=0) for part in parts if len(part)
    )
    return inert(f"<strong>{escape(title)}</strong>{pictures}{''.join(body)}")


def thumbnails(study: "Study", covers: Mapping[int, np.ndarray]) -> str:
    """Small pictures of maps of indices, by year."""
    from PIL import Image

    aspect = abs(study.grid.transform.e / study.grid.transform.a)
    palette = b"".join(bytes.fromhex(color[1:]) for color in study.legend.colors).ljust(3 * 256, b"\0")
    figures = []
    for year, cover in covers.items():
        shape = np.array([cover.shape[1], cover.shape[0] * aspect])
        width, height = np.maximum(shape * _THUMBNAIL_PIXELS / shape.max(), 1).astype(int).tolist()
        image = Image.fromarray(cover).resize((width, height), Image.Resampling.NEAREST)
        image.putpalette(palette)
        image.save(png := io.BytesIO(), "PNG", transparency=255)
        source = f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"
        figures.append(
            f'<figure style="margin:0;text-align:center"><img alt="Land cover in {year}" src="{source}">'
            f"<figcaption>{year}</figcaption></figure>"
        )
    return f'<div style="display:flex;flex-wrap:wrap;gap:12px">{"".join(figures)}</div>'
