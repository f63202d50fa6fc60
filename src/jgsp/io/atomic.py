"""Writing a file whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

PathLike = str | os.PathLike[str]


def check_destination(path: PathLike) -> Path:
    """Refuse a path that cannot be written, and give the file that it names or links to."""
    file = Path(path).expanduser().resolve()
    if not file.parent.is_dir() or not os.access(file.parent, os.W_OK):
        raise OSError(f"Cannot save to {path}: name a file in a folder that you can write to.")
    if file.exists() and not (file.is_file() and os.access(file, os.W_OK)):
        raise OSError(f"Cannot save to {path}: it is not a file that you may replace.")
    return file


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Give a draft of the same name, which takes the file's place if the block ends well."""
    file = check_destination(path)
    with TemporaryDirectory(dir=file.parent, prefix=".jgsp-") as folder:
        draft = Path(folder, Path(path).name)
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        if file.exists():
            shutil.copymode(file, draft)
        draft.replace(file)
