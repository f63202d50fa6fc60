"""The file: tensors and their description, with a version and a checksum, in safetensors."""

import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from jgsp import __version__
from jgsp.engine.arrays import check_memory
from jgsp.io.atomic import PathLike, replacing

VERSION = 1
MAX_HEADER = 99_000_000
"""In bytes; safetensors reads no more than 100 MB."""
_RESTORE = "Copy it again from its source, or save it anew."

Tensors = dict[str, np.ndarray]


def check_size(description: Any, tensors: Tensors) -> None:
    """Refuse more objects than a header can list."""
    entries = sum(90 + len(str(tensor.shape)) for tensor in tensors.values())
    if entries + len(json.dumps(_text(description))) > MAX_HEADER:
        raise ValueError(
            f"Describing these {len(description['records']):,} objects takes over "
            f"{MAX_HEADER // 10**6} MB, the limit for one file. Save them in several files, or "
            "join them with jgsp.union and numpy.concatenate."
        )


def write(path: PathLike, description: Any, tensors: Tensors) -> None:
    text = _text(description)
    metadata = {"format": "jgsp", "version": str(VERSION), "release": __version__}
    metadata |= {"description": text, "checksum": _checksum(text, tensors)}
    with replacing(path) as draft:
        draft.touch()
        mode = draft.stat().st_mode  # safetensors would let only its owner read the file.
        try:
            save_file(tensors, draft, metadata)
        except SafetensorError as error:
            raise OSError(f"Cannot save to {path}: {error}") from None
        draft.chmod(mode)


def read(path: PathLike) -> tuple[Any, Tensors]:
    """Give the description and the tensors of a file that is whole."""
    file = Path(path).expanduser()
    file.open("rb").close()  # Python says best what is wrong with a path.
    check_memory(2 * file.stat().st_size, f"Loading {path}", "Use a larger machine.", on_host=True)
    try:
        with safe_open(file, "np") as opened:
            metadata = opened.metadata() or {}
            _check_version(path, metadata)
            tensors = {name: opened.get_tensor(name) for name in opened.keys()}  # noqa: SIM118
    except (SafetensorError, TypeError) as error:
        raise ValueError(
            f"{path} is truncated or damaged, or was not written by jgsp.save ({error}). "
            f"{_RESTORE} For a graph or mesh in another format, use jgsp.read_graph or read_mesh."
        ) from None
    text = metadata.get("description", "")
    if metadata.get("checksum") != _checksum(text, tensors):
        raise ValueError(f"{path} is damaged: its contents do not match its checksum. {_RESTORE}")
    try:
        return json.loads(text), tensors
    except ValueError, RecursionError:
        raise ValueError(f"{path} has a description that is malformed or too deep.") from None


def _check_version(path: PathLike, metadata: dict[str, str]) -> None:
    if metadata.get("format") != "jgsp":
        raise ValueError(
            f"{path} was not written by jgsp.save. Open it with the safetensors package."
        )
    version = metadata.get("version", "")
    if not version.isdecimal() or not version.strip("0"):
        raise ValueError(f"{path} is damaged: it has no version. {_RESTORE}")
    if float(version) > VERSION:
        raise ValueError(
            f"{path} has version {version:.9} of the format, from a newer jgsp "
            f"({metadata.get('release', 'unknown'):.20}). This one, {__version__}, reads up to "
            f"version {VERSION}. Upgrade jgsp."
        )


def _text(description: Any) -> str:
    return json.dumps(description, separators=(",", ":"))


def _checksum(text: str, tensors: Tensors) -> str:
    digest = hashlib.sha256(text.encode())
    for name, tensor in sorted(tensors.items()):
        digest.update(f"{name}:{tensor.dtype.name}:{list(tensor.shape)}".encode())
        digest.update(tensor.reshape(-1).data)
    return digest.hexdigest()
