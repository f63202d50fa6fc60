"""Redraw the manual's pictures from its own examples: ``python docs/illustrate.py [PAGE ...]``.

The figures that a page's examples open are saved, in order, as the images that it shows from
``docs/pictures``. A page that opens no figure only borrows its images.
"""

import doctest
import re
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from jgsp.io.atomic import replacing

DOCS = Path(__file__).resolve().parent
PICTURE = re.compile(r"!\[[^]]*]\((?:docs/)?(pictures/[\w-]+\.png)\)")
MAX_BYTES = 70_000


def illustrate(page: Path) -> None:
    """Run a page, and save its figures."""
    if not (names := PICTURE.findall(page.read_text(encoding="utf-8"))):
        return
    plt.close("all")
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    if doctest.testfile(str(page), False, optionflags=flags, encoding="utf-8").failed:
        sys.exit(f"An example in {page} failed.")
    figures = [plt.figure(number) for number in plt.get_fignums()]
    if len(figures) not in (0, len(names)):
        sys.exit(f"{page} opens {len(figures)} figures, but shows {len(names)} pictures.")
    for figure, name in zip(figures, names, strict=False):
        save(figure, DOCS / name)


def save(figure: Figure, path: Path) -> None:
    """Write a PNG file with as many colours as keep it small."""
    figure.canvas.draw()
    image = Image.fromarray(np.asarray(figure.canvas.buffer_rgba())).convert("RGB")
    with replacing(path) as draft:
        for colours in 256, 128, 96, 64, 48, 32:
            image.quantize(colours, Image.Quantize.MAXCOVERAGE, kmeans=3).save(
                draft, "PNG", optimize=True
            )
            if draft.stat().st_size <= MAX_BYTES:
                break
    print(f"{path.name}: {colours} colours, {path.stat().st_size // 1000} kB")


if __name__ == "__main__":
    plt.switch_backend("agg")
    for page in sys.argv[1:] or [DOCS.parent / "README.md", *sorted(DOCS.glob("*.md"))]:
        illustrate(Path(page))
