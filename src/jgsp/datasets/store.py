"""Finding a data set's files, and saying which of them is damaged."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

lazy import pooch

from jgsp.datasets.archives import Members, members
from jgsp.datasets.download import download
from jgsp.io.files import cause_of

Root = str | os.PathLike[str] | None
# One way to store a set: its paths below the root, each with its public address if it has one.
Form = Mapping[str, str | None]


def plain(name: str) -> str:
    """Refuse a name that could lead out of its folder."""
    if not isinstance(name, str) or not re.fullmatch(r"\w[\w.+-]*", name, re.ASCII):
        raise ValueError(
            f"{name!r} is not the name of a data set, which has only letters, digits and _.+- "
            "Give its folder as root."
        )
    return name


@dataclass
class Files:
    """The files of one data set, by their bare names."""

    members: Members
    place: str
    remedy: str

    def __contains__(self, name: str) -> bool:
        return name in self.members

    @contextmanager
    def open(self, name: str) -> Iterator[BytesIO]:
        """Give a file's bytes, and blame the file for any error in the block."""
        with _blaming(f"{name} in {self.place}", self.remedy):
            if name not in self:
                raise ValueError("it is missing")
            yield BytesIO(self.members[name]())


@contextmanager
def dataset(root: Root, *forms: Form, hint: str = "") -> Iterator[Files]:
    """Give the files of a set from the root, the cache or a server, whichever has it first.

    A download enters the cache only once the block has read it without an error.

    Args:
        root: The local folder; ``$JGSP_DATA`` by default.
        forms: The ways in which the set may be stored. A mirror holds the first.
        hint: How to get a set that has no public address.
    """
    root = root or os.environ.get("JGSP_DATA")
    local = Path(root).expanduser() if root else None
    # Part of a set in the user's own folder is reported, not passed over.
    if local and (files := _stored(local, forms, whole=False)):
        yield files
        return

    cache = Path(pooch.os_cache("jgsp"))
    if files := _stored(cache, forms, whole=True):
        yield files
        return

    urls = _addresses(forms)
    home = local or cache
    if not urls:
        raise FileNotFoundError(f"{home / next(iter(forms[0]))} is missing. {hint}")
    cache.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".download-", dir=cache) as staging:
        staged = {path: Path(staging, Path(path).name) for path in urls}
        for path, url in urls.items():
            try:
                download(url, staged[path])
            except (OSError, ValueError) as error:
                raise OSError(
                    f"Cannot download {url}: {error}. Check the name and the connection, "
                    f"set JGSP_MIRROR to another server, or save the file as {home / path}."
                ) from error
        remedy = f"The download was discarded. Try again, or put a sound copy under {home}."
        yield _files({staged[path]: url for path, url in urls.items()}, remedy)
        for path, file in staged.items():
            (cache / path).parent.mkdir(parents=True, exist_ok=True)
            file.replace(cache / path)


@contextmanager
def single(root: Root, path: str, url: str | None, hint: str = "") -> Iterator[BytesIO]:
    """Open a data set that is one file."""
    with dataset(root, {path: url}, hint=hint) as files, files.open(Path(path).name) as file:
        yield file


def _stored(folder: Path, forms: tuple[Form, ...], *, whole: bool) -> Files | None:
    for form in forms:
        paths = [folder / path for path in form if (folder / path).exists()]
        if len(paths) >= (len(form) if whole else 1):
            again = ", or remove the data set to have it downloaded" if _addresses(forms) else ""
            remedy = f"Put a sound copy there{again}."
            return _files({path: path.as_posix() for path in paths}, remedy)
    return None


def _addresses(forms: tuple[Form, ...]) -> dict[str, str]:
    if mirror := os.environ.get("JGSP_MIRROR"):
        return {path: f"{mirror.rstrip('/')}/{path}" for path in forms[0]}
    return {path: url for form in forms for path, url in form.items() if url}


def _files(origins: dict[Path, str], remedy: str) -> Files:
    found: Members = {}
    for path, origin in origins.items():
        with _blaming(origin, remedy):
            found |= members(path)
    is_container = path.name not in found
    return Files(found, origin if is_container else origin.rpartition("/")[0], remedy)


@contextmanager
def _blaming(what: str, remedy: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Parsers meet damaged bytes with errors of every type.
        raise ValueError(f"Cannot read {what}: {cause_of(error)}. {remedy}") from None
