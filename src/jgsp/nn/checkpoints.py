"""A folder that holds one run of training: what it is, and its latest checkpoint from Orbax."""

import json
import os
import re
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
lazy import fcntl

import jax
import numpy as np
from jax.sharding import Mesh
lazy from orbax import checkpoint as orbax

from jgsp.engine.shards.devices import own_places, shared
from jgsp.io.atomic import PathLike, replacing
from jgsp.nn.fingerprints import fingerprint, is_same
from jgsp.nn.parallel import on_host, on_mesh, refilled
from jgsp.nn.standing import Standing

_MANIFEST = "jgsp-training.json"
_CHECKPOINT = re.compile(r"epoch-(0|[1-9][0-9]*)(\.orbax-checkpoint-tmp.*)?")
_REMEDY = "Give checkpoints a new or empty folder"


class Checkpoints:
    """Saves and restores a run. Every process of a mesh reads the folder, and the first writes.

    Args:
        folder: It is made if need be.
        interval: The seconds between checkpoints.
        mesh: The devices.
        identity: All that decides the run's course, by the names to use in an error.
    """

    def __init__(
        self, folder: PathLike, interval: float, mesh: Mesh | None, identity: dict[str, Any]
    ) -> None:
        if not interval >= 0:
            raise ValueError(f"checkpoint_seconds must be at least 0, not {interval!r}.")
        if not isinstance(folder, str | os.PathLike) or not str(folder) or "://" in str(folder):
            raise ValueError(f"checkpoints must be the path of a local folder, not {folder!r}.")
        self._folder, self._interval = Path(folder).expanduser().resolve(), interval
        self._mesh, self._writes = mesh, mesh is None or 0 in own_places(mesh)
        self._identity = {name: fingerprint(value) for name, value in identity.items()}
        self._starts, self._saved_at = list[str](), time.monotonic()

    @contextmanager
    def resumed(self, standing: Standing, start: Any, epochs: int) -> Iterator[None]:
        """Move a run to its checkpoint, or save its beginning; hold the folder meanwhile.

        Args:
            standing: The run at its beginning.
            start: The variables of the models that were passed.
            epochs: The most that are wanted.
        """
        if self._folder.exists() and not self._folder.is_dir():
            raise ValueError(f"{self._folder} is a file. {_REMEDY}.")
        self._folder.mkdir(parents=True, exist_ok=True)
        with _locked(self._folder, self._writes):
            self._agreed(0)  # The writer may still be busy with an earlier call.
            latest = self._latest(fingerprint(start)[0])
            if not self._agreed(-1 if latest is None else latest):
                raise ValueError(
                    f"The processes see different checkpoints in {self._folder}. "
                    "Use a folder that they all share."
                )
            if latest is None:
                self._remove_all_but(None)
                self.recognise(start)
                self.save(standing)
            elif latest > epochs:
                raise ValueError(
                    f"The run in {self._folder} has done {latest} epochs, but epochs is {epochs}. "
                    f"{_REMEDY}, or raise epochs."
                )
            else:
                self._restore(standing, latest)
            yield

    @property
    def is_due(self) -> bool:
        return time.monotonic() - self._saved_at >= self._interval

    def save(self, standing: Standing) -> None:
        """Orbax renames a checkpoint once it is whole. Only then are the others removed."""
        if not self._writes:
            return
        notes, arrays = standing.packed()
        leaves = enumerate(map(on_host, jax.tree.leaves(arrays)))
        items = {str(i): leaf for i, leaf in leaves if leaf.size}  # Orbax refuses empty ones.
        path = self._path(standing.epochs)
        with _checkpointer() as checkpointer:
            checkpointer.save(path, {"notes": json.dumps(notes), **items})
        self._remove_all_but(path)
        self._saved_at = time.monotonic()

    def recognise(self, variables: Any) -> None:
        """Let models with these variables resume: training changes the user's in place."""
        if self._writes and (digest := fingerprint(variables)[0]) not in self._starts:
            self._starts.append(digest)
            with replacing(self._folder / _MANIFEST) as draft:
                draft.write_text(json.dumps({"identity": self._identity, "starts": self._starts}))

    def _path(self, epochs: int) -> Path:
        return self._folder / f"epoch-{epochs}"

    def _agreed(self, value: int) -> bool:
        """Wait for all processes, and tell whether they have the same value."""
        if self._mesh is None:
            return True
        own = dict.fromkeys(own_places(self._mesh), np.array([value]))
        return all(other[0] == value for other in shared(self._mesh, own))

    def _latest(self, start: str) -> int | None:
        """Check that the folder is this run's, and give the epochs of its last whole checkpoint."""
        paths = sorted(path for path in self._folder.iterdir() if not path.name.startswith("."))
        if not paths:
            return None
        manifest = self._folder / _MANIFEST
        for path in paths:
            if manifest not in paths or not (path == manifest or _match(path)):
                raise ValueError(
                    f"{self._folder} holds other files, such as {path.name}. {_REMEDY}."
                )
        with _reading(manifest):
            saved = json.loads(manifest.read_text())
            self._starts, known = saved["starts"], saved["identity"]
            differing = [
                name for name, own in self._identity.items() if not is_same(known[name], own)
            ]
        matches = filter(None, map(_match, paths))
        latest = max((int(match[1]) for match in matches if not match[2]), default=None)
        if not differing and start in self._starts:
            return latest
        if latest:
            raise ValueError(
                f"The run in {self._folder} differs from this one in its "
                f"{', '.join(differing) or 'starting parameters'}. {_REMEDY}, or repeat that call."
            )
        self._starts = []  # Nothing was learned, as when a call fails and is then corrected.
        return None

    def _remove_all_but(self, kept: Path | None) -> None:
        for path in list(self._folder.iterdir()):
            if self._writes and path != kept and _match(path):
                shutil.rmtree(path)

    def _restore(self, standing: Standing, epochs: int) -> None:
        def arrays_like(pattern: Any) -> Any:
            leaves, structure = jax.tree.flatten(pattern)
            leaves = [refilled(a, items[str(i)]) if np.size(a) else a for i, a in enumerate(leaves)]
            return on_mesh(self._mesh, jax.tree.unflatten(structure, leaves))

        with _checkpointer() as checkpointer, _reading(self._path(epochs)):
            items = checkpointer.restore(self._path(epochs))
            standing.unpack(json.loads(items["notes"]), arrays_like)


def _match(path: Path) -> re.Match[str] | None:
    return _CHECKPOINT.fullmatch(path.name) if path.is_dir() and not path.is_symlink() else None


def _checkpointer() -> Any:
    """Give one that waits for no other process: each has all the arrays."""
    own = jax.process_index()
    alone = orbax.options.MultiprocessingOptions(primary_host=own, active_processes={own})
    handler = orbax.PyTreeCheckpointHandler(multiprocessing_options=alone)
    return orbax.Checkpointer(handler, multiprocessing_options=alone)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Orbax raises this very class.
        raise ValueError(f"Cannot read {path}. {_REMEDY} to start again.") from error


@contextmanager
def _locked(folder: Path, wanted: bool) -> Iterator[None]:
    """Keep a second run out, where the file system can. The lock ends with its process."""
    if sys.platform == "win32" or not wanted:
        yield
        return
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        with suppress(OSError):
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise ValueError(f"Another run is using {folder}. {_REMEDY}.") from None
        yield
    finally:
        os.close(descriptor)
