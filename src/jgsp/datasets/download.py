"""Downloading one file, with a progress bar."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

lazy import pooch
lazy from rich.console import Console
lazy from rich.progress import DownloadColumn, Progress

from jgsp.datasets.archives import check_size


@dataclass
class _Bar:
    """The part of tqdm's interface that Pooch calls."""

    show: Callable[..., None]
    total: int = 0
    done: int = 0

    def update(self, size: int) -> None:
        self.done += size
        check_size(self.done)
        self.show(completed=self.done, total=self.total or None)

    def reset(self) -> None:
        self.done = 0

    def close(self) -> None:
        pass


def download(url: str, path: Path) -> None:
    columns = *Progress.get_default_columns(), DownloadColumn()
    with Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as progress:
        bar = _Bar(partial(progress.update, progress.add_task(path.name, total=None)))
        pooch.HTTPDownloader(progressbar=bar, chunk_size=1 << 16)(url, path, None)
