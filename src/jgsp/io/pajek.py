"""Pajek's files. NetworkX skips their lists of neighbours, and misreads arcs beside edges."""

import re
from typing import IO

import numpy as np

from jgsp.graphs import Graph
from jgsp.io.files import check_declared_nodes
from jgsp.io.listing import Listing
from jgsp.io.names import texts
from jgsp.io.numbers import is_number

_WORD = re.compile(r'"([^"]*)"|(\S+)')
_EDGE_SECTIONS = "*arcs", "*edges", "*arcslist", "*edgeslist", "*matrix"


def read(data: bytes) -> Listing:
    section, size, matrix_rows = "", None, 0
    labels: dict[int, str] = {}
    points: dict[int, list[float]] = {}
    rows: list[tuple[int, int, float, bool, int]] = []

    def node(word: str) -> int:
        if not 1 <= int(word) <= (size or 0):
            raise ValueError(f"vertex {word} is not among the {size or 0} that *Vertices declares")
        return int(word) - 1

    for number, line in enumerate(data.splitlines(), 1):
        words = [quoted or bare for quoted, bare in _WORD.findall(line.decode())]
        try:
            if not words or line.lstrip().startswith(b"%"):
                continue
            if words[0].startswith("*"):
                section = words[0].lower()
                if section == "*vertices":
                    if size is not None:
                        break  # A project file goes on with partitions and vectors.
                    check_declared_nodes(size := int(words[1]), len(data))
                elif section not in (*_EDGE_SECTIONS, "*network", "*partition", "*vector"):
                    raise ValueError(f"the section {words[0]} is unknown")
            elif section == "*vertices":
                if b'"' not in line and words[2:] and not _is_attribute(words[2]):
                    raise ValueError("a label has spaces. Put quotes round it")
                labels |= {node(words[0]): label for label in words[1:2]}
                points[node(words[0])] = [float(word) for word in words[2:4] if is_number(word)]
            elif section == "*matrix":
                tail, matrix_rows = node(str(matrix_rows + 1)), matrix_rows + 1
                values = zip(range(size or 0), map(float, words), strict=True)
                rows += [(tail, head, value, True, number) for head, value in values if value]
            elif section in _EDGE_SECTIONS:
                heads = words[1:] if section.endswith("list") else [words[1]]
                is_weighted = not section.endswith("list") and words[2:] and is_number(words[2])
                value = float(words[2]) if is_weighted else np.nan
                rows += [(node(words[0]), node(h), value, "arcs" in section, number) for h in heads]
        except (ValueError, IndexError) as error:
            cause = str(error).rstrip(".") if isinstance(error, ValueError) else "it is cut short"
            raise ValueError(f"on line {number}, {cause}.") from None
    if size is None:
        raise ValueError("it has no line *Vertices. If it is an edge list, end its name in .txt.")

    table = np.array(rows, float).reshape(-1, 5)
    names = [labels.get(i, str(i + 1)) for i in range(size)]
    is_placed = size and len(points) == size and all(len(p) == 2 for p in points.values())
    return Listing(
        table[:, :2].astype(int),
        None if np.isnan(table[:, 2]).all() else np.nan_to_num(table[:, 2], nan=1, posinf=np.inf),
        size,
        names if len(set(names)) == size else [str(i + 1) for i in range(size)],
        "unless mirrored" if matrix_rows else table[:, 3] > 0,
        coordinates=[points[i] for i in range(size)] if is_placed else None,
        line=lambda row: int(table[row, 4]),
    )


def _is_attribute(word: str) -> bool:
    return is_number(word) or bool(
        re.fullmatch(r"ellipse|box|diamond|triangle|[ib]c|\w_fact", word)
    )


def write(file: IO[bytes], graph: Graph) -> None:
    names, (edges, weights, _) = texts(graph), graph._on_host()
    if odd := next((name for name in names if re.search(r'["\r\n]', name)), None):
        raise ValueError(f"Pajek cannot hold the name {odd!r}. Write GraphML instead.")
    is_flat = graph.coordinates is not None and graph.coordinates.shape[1:] == (2,)
    points = np.asarray(graph.coordinates) if is_flat else np.empty((len(names), 0))
    lines = [f"*Vertices {len(names)}"]
    lines += [" ".join([f'{i + 1} "{name}"', *map(str, points[i])]) for i, name in enumerate(names)]
    lines.append("*Arcs" if graph.directed else "*Edges")
    lines += [f"{u} {v} {w!s}" for (u, v), w in zip((edges + 1).tolist(), weights, strict=True)]
    file.write("\n".join([*lines, ""]).encode())
