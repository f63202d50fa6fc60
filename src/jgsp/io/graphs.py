"""Reading and writing a graph in the format that its file's name gives."""

from dataclasses import replace
from functools import partial
from typing import Any, Literal

from jgsp.engine.arguments import check_choice
from jgsp.graphs import Graph
from jgsp.graphs.edges import Duplicates
from jgsp.io import edge_lists, markup, matrices, pajek, writing
from jgsp.io.atomic import PathLike
from jgsp.io.files import read_bytes, read_text, reading, suffix
from jgsp.io.mesh_formats import READERS as MESHES
from jgsp.io.sheets import Sheet
from jgsp.io.tables import Column
lazy from jgsp.io.meshes import read_mesh

_WITH_TYPES: dict[str, Any] = {
    **{
        ending: partial(writing.write_edge_list, delimiter=delimiter)
        for ending, delimiter in writing.DELIMITERS.items()
    },
    ".graphml": markup.write_graphml,
    ".gexf": markup.write_gexf,
    ".gml": markup.write_gml,
}
_WRITERS: dict[str, Any] = {
    **_WITH_TYPES,
    ".net": pajek.write,
    ".mtx": matrices.write_market,
    ".npz": matrices.write_npz,
    ".mat": matrices.write_matlab,
}


def read_graph(
    path: PathLike,
    *,
    directed: bool | None = None,
    weight: Column | Literal[False] | None = None,
    duplicates: Duplicates = None,
    ends: tuple[Column, Column] | None = None,
    header: bool | None = None,
    delimiter: str | None = None,
    decimal: Literal[".", ","] | None = None,
    comments: str | None = None,
    encoding: str = "utf-8",
    variable: str | None = None,
) -> Graph:
    """Read a graph, with its nodes' ids as ``names``, exactly as they are typed.

    A file whose name ends in ``.graphml``, ``.gexf``, ``.gml``, ``.net`` (Pajek), ``.mtx``,
    ``.npz`` or ``.mat`` has that format, a mesh gives its edges, and any other is an edge list.
    All but meshes may be gzipped. Most files need no option, and an ambiguous one raises an
    error that names the option it needs. Columns go by heading, or by number from 1.

    Args:
        path: The file.
        directed: By default an edge list is undirected unless it says otherwise, and a matrix is
            unless it is asymmetric.
        weight: The column or attribute of the weights, or ``False`` for none.
        duplicates: How to merge weighted repeats, as in :meth:`Graph.from_edges`.
        ends: The columns of an edge's source and target.
        header: Whether an edge list's first row holds headings.
        delimiter: What parts its cells; ``" "`` is any run of spaces and tabs.
        decimal: Its decimal mark.
        comments: The characters that start its comments; by default ``#`` and ``%``.
        encoding: That of a text file.
        variable: The matrix in a MATLAB file.
    """
    check_choice("duplicates", duplicates, (None, "sum", "mean", "max"))
    check_choice("decimal", decimal, (None, ".", ","))
    ending = suffix(path)
    if ending in MESHES:
        return read_mesh(path).graph
    with reading(path):
        if ending == ".graphml":
            listing = markup.read_graphml(read_bytes(path), weight)
        elif ending == ".gexf":
            listing = markup.read_gexf(read_bytes(path), weight)
        elif ending == ".npz":
            listing = matrices.read_npz(read_bytes(path))
        elif ending == ".mat":
            listing = matrices.read_matlab(read_bytes(path), variable)
        else:
            text = read_text(path, encoding)
            if ending == ".gml":
                listing = markup.read_gml(text, weight)
            elif ending in (".net", ".paj", ".pajek"):
                listing = pajek.read(text)
            elif ending in (".mtx", ".mm") or matrices.MARKET_BANNER.match(text):
                listing = matrices.read_market(text)
            else:
                text, column = edge_lists.without_dictionaries(text, weight)
                sheet = Sheet(text, delimiter, comments)
                listing = edge_lists.read(sheet, ends, column, header, decimal)
        if weight is False:
            listing = replace(listing, weights=None)
        return listing.graph(directed, duplicates)


def write_graph(path: PathLike, graph: Graph) -> None:
    """Write a graph, whole or not at all, in any of the formats of :func:`read_graph` but meshes.

    An edge list's name ends in ``.csv``, ``.tsv``, ``.txt`` or ``.edges``. Matrices hold no names.
    :func:`save` keeps everything.
    """
    if not isinstance(graph, Graph):
        raise TypeError(f"write_graph takes a path and then a Graph, not {type(graph).__name__}.")
    writers = _WRITERS if graph.types is None else _WITH_TYPES
    if suffix(path) not in writers:
        typed = "" if graph.types is None else ", which can hold edge types"
        raise ValueError(
            f"Cannot save to {path}: the name must end in {', '.join(writers)}{typed}."
        )
    with writing.created(path) as file:
        writers[suffix(path)](file, graph)
