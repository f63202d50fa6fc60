"""Putting markup, style, scripts and data into one file that needs no other."""

import base64
import hashlib
import json
from dataclasses import dataclass
from html import escape
from importlib.resources import files
from string import Template
from typing import Any

import numpy as np

from jgsp.io.atomic import PathLike, replacing

_SCRIPTS = "scene.js", "drawing.js", "graph.js", "spectrum.js", "main.js"


@dataclass(frozen=True, repr=False)
class Page:
    """An explorer. As the value of a notebook's cell, it shows there.

    Attributes:
        title: Its heading.
        html: The whole document.
    """

    title: str
    html: str

    def save(self, path: PathLike) -> None:
        """Write the page to a file, whole or not at all."""
        with replacing(path) as draft:
            draft.write_bytes(self.html.encode())

    def _repr_html_(self) -> str:
        # In a frame of its own, a page reaches neither the notebook nor another page.
        return (
            '<iframe title="Graph filter explorer" sandbox="allow-scripts" width="100%" '
            f'height="900" style="border: 0" srcdoc="{escape(self.html)}"></iframe>'
        )

    def __repr__(self) -> str:
        return f"Page({self.title!r}, {len(self.html) / 1e6:.1f} MB)"


def assemble(title: str, scenes: list[dict[str, Any]]) -> Page:
    """Make the page. Users' text enters it only as JSON, which the scripts show as text."""
    style = _asset("style.css")
    script = "\n".join(map(_asset, _SCRIPTS))
    data = json.dumps({"title": title, "scenes": scenes}, default=_packed, allow_nan=False)
    html = Template(_asset("page.html")).substitute(
        style=style,
        style_hash=_digest(style),
        script=script,
        script_hash=_digest(script),
        data=data.replace("<", r"\u003c"),  # Nothing but "<" can end a script element.
    )
    return Page(title, html)


def _asset(name: str) -> str:
    return (files("jgsp.explorer") / "assets" / name).read_text(encoding="utf-8")


def _digest(text: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()


def _packed(array: np.ndarray) -> dict[str, str]:
    raw = array.astype(array.dtype.newbyteorder("<"), copy=False).tobytes()
    return {"dtype": array.dtype.name, "base64": base64.b64encode(raw).decode()}
