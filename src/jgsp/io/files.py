"""A file's bytes, within limits, and errors that name the file."""

import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from jgsp.io.atomic import PathLike

MAX_BYTES = 4 << 30
MAX_RATIO, ANY_RATIO_BYTES = 100, 256 << 20
"""No graph that is both large and real shrinks more than this."""


def suffix(path: PathLike) -> str:
    """Give the ending that names the format, in lower case and without ``.gz``."""
    return Path(Path(path).name.lower().removesuffix(".gz")).suffix


def is_gzipped(path: PathLike) -> bool:
    return Path(path).name.lower().endswith(".gz")


def read_bytes(path: PathLike) -> bytes:
    path = Path(path).expanduser()
    size = path.stat().st_size
    if size > MAX_BYTES:
        raise ValueError(f"it is larger than the limit of {MAX_BYTES >> 30} GiB. Cut it up.")
    if not is_gzipped(path):
        return path.read_bytes()
    try:
        with gzip.open(path) as file:
            data = file.read(_most_unpacked(size) + 1)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise ValueError(f"it is cut short, or is no gzip file ({error}). Copy it again.") from None
    check_unpacked(len(data), size)
    return data


def _most_unpacked(size: int) -> int:
    return min(MAX_BYTES, max(ANY_RATIO_BYTES, MAX_RATIO * size))


def check_unpacked(unpacked: int, size: int) -> None:
    if unpacked > _most_unpacked(size):
        raise ValueError(
            f"it expands past {_most_unpacked(size) >> 20:,} MiB, the limit for a compressed "
            "file of its size. If you trust it, save it without compression."
        )


def check_declared_nodes(count: int, size: int) -> None:
    """Refuse a header whose nodes would take far more memory than the file's bytes."""
    if count > (most := max(10_000_000, size)):
        raise ValueError(
            f"it declares {count:,} nodes, and the limit for a file of its size is {most:,}. "
            "Correct that number."
        )


def read_text(path: PathLike, encoding: str) -> bytes:
    """Give text as UTF-8, without a byte-order mark."""
    if suffix(path) in (".xlsx", ".xls", ".ods", ".zip", ".json", ".parquet"):
        raise ValueError(f"{suffix(path)} files are not read. Save the table as CSV.")
    data = read_bytes(path)
    if encoding == "utf-8" and data.isascii():
        return data
    try:
        return data.decode(encoding).removeprefix("\ufeff").encode()
    except UnicodeDecodeError as error:
        raise ValueError(
            f"line {line_at(data, error.start)} is not {encoding} text. Save the file as UTF-8, "
            'or name its encoding, as with encoding="cp1252" or encoding="utf-16".'
        ) from None
    except LookupError:
        raise ValueError(f"no encoding is called {encoding!r}.") from None


def line_at(data: bytes, offset: int) -> int:
    feeds, returns, both = (data.count(end, 0, offset) for end in (b"\n", b"\r", b"\r\n"))
    return 1 + feeds + returns - both


def abridged(cause: object) -> str:
    """Keep both ends of a message that quotes a long stretch of a file."""
    text = str(cause)
    return text if len(text) <= 1000 else f"{text[:400]} ... {text[-400:]}"


def cause_of(error: Exception) -> str:
    """Word a parser's error as a part of a sentence."""
    cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error) or repr(error)
    return abridged(cause.strip().rstrip("."))


@contextmanager
def reading(path: PathLike) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"Cannot read {path}: {abridged(error)}") from None


@contextmanager
def parsing(kind: str) -> Iterator[None]:
    """Blame the file for any error: other libraries' parsers raise every type."""
    try:
        yield
    except Exception as error:
        cause = cause_of(error).partition("\n")[0][:200]
        raise ValueError(f"it is no sound {kind} file ({cause}). Export it again.") from None
