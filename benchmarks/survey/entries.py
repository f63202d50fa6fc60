"""What an entry of the catalogue is."""

from dataclasses import dataclass, field
from inspect import signature
from pkgutil import resolve_name

TRACED = "jit grad vmap"
PEERS = ("PyGSP", "SciPy", "NetworkX", "sklearn", "TopoNetX", "PyG")
CATALOGUE = {}


class Lazy:
    """A module that loads on first use, so that the catalogue can be read without its peers."""

    def __init__(self, name):
        self._name = name

    def __getattr__(self, name):
        return getattr(resolve_name(self._name), name)


nx, pygsp, torch, pyg = map(Lazy, ["networkx", "pygsp", "torch", "benchmarks.pyg"])


def needs(function):
    """Give the inputs that a function names: its parameters that have no default."""
    return [name for name, p in signature(function).parameters.items() if p.default is p.empty]


@dataclass
class Entry:
    name: str
    """A public name, then perhaps a space and a variant."""
    call: object
    """A function of inputs; or the inputs' names, to be passed to the public function."""
    ways: str = ""
    """The interfaces beside an eager call; or "command"."""
    usual: int | None = 10_000
    """The usual number of nodes; or None, if the input has a size of its own."""
    growth: float = 1
    """The power of the size that the time is expected to follow."""
    raced: bool = False
    """Whether another section races it at the usual size."""
    view: object = None
    """What of the answers must agree, if not all."""
    tol: float = 1e-3
    peers: dict = field(default_factory=dict)
    inputs: dict = field(default_factory=dict)

    def function(self):
        """Give the function to time, and the names of its inputs."""
        if isinstance(self.call, str):
            return resolve_name(f"jgsp:{self.name.split()[0]}"), self.call.split()
        return self.call, needs(self.call)


def add(name, call, ways="", **more):
    """Enter a feature. A keyword is a field of Entry, a peer, or the maker of a further input."""
    assert name not in CATALOGUE, name
    fields = {key: more.pop(key) for key in list(more) if key in Entry.__dataclass_fields__}
    peers = {key: more.pop(key) for key in PEERS if key in more}
    CATALOGUE[name] = Entry(name, call, ways, **fields, peers=peers, inputs=more)
