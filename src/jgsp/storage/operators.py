"""Operators and their bases."""

from dataclasses import replace
from functools import partial
from typing import Any

import jax
import numpy as np

from jgsp.engine.blocks import Blocks
from jgsp.engine.padding import bucket, resize
from jgsp.graphs.batching import unstacked
from jgsp.hodge import HodgeBasis
from jgsp.operators import Operator
from jgsp.spectral import Basis, Encoding
from jgsp.storage import matrices
from jgsp.storage.graphs import check_room, checked_members, member_sizes
from jgsp.storage.kinds import Inline, Kind, OnDevice, check_shapes, constructed

_PAIRS = "eigenvalues eigenvectors frequencies mask dual operator cuts_eigenspace"


def _described(operator: Operator) -> dict[str, Any]:
    matrix = matrices.described(operator._matrix)
    return {
        "size": operator.size,
        "hermitian": operator.hermitian,
        "shift": operator.shift,
        "bounds": OnDevice(np.asarray(operator.bounds)),
        "spanned": OnDevice(np.asarray(operator._attained)),
        "limits": operator._limits,
        "members": member_sizes(operator._members, matrix.get("num_nodes", operator.size)),
        **matrix,
    }


def _operator(
    size: int,
    hermitian: bool,
    shift: bool,
    bounds: Any,
    spanned: Any,
    limits: Any,
    members: Any,
    **matrix: Any,
) -> Operator:
    nodes = matrix.get("num_nodes", size)
    if nodes > size:
        raise ValueError(f"An operator of size {size:,} has {nodes:,} nodes.")
    check_room(size)
    check_shapes((2,), bounds=bounds, spanned=spanned)
    if members is not None:
        ids = np.repeat(np.arange(len(members), dtype=np.int32), checked_members(members, nodes))
        largest = size if nodes < size else bucket(int(members.max()))
        members = Blocks(resize(ids, bucket(size)), len(members), largest)
    built = matrices.built(size, **matrix)
    limits = None if limits is None else (float(limits[0]), float(limits[1]))
    return Operator(
        built, bounds, spanned, members, int(size), bool(hermitian), bool(shift), limits
    )


def _basis(cls: type[Basis], **fields: Any) -> Basis:
    if "k" in fields:
        fields["k"] = int(fields["k"])
    basis = cls(**fields)
    *stacked, _ = basis.operator.bounds.shape
    pairs = (*stacked, basis.eigenvalues.shape[-1])
    check_shapes(
        pairs, eigenvalues=basis.eigenvalues, frequencies=basis.frequencies, mask=basis.mask
    )
    check_shapes(tuple(stacked), cuts_eigenspace=basis.cuts_eigenspace)
    dual = basis.eigenvectors if basis.dual is None else basis.dual
    check_shapes((*stacked, basis.operator.size, pairs[-1]), vectors=basis.eigenvectors, dual=dual)
    return basis


def _stack(items: list[Operator]) -> Any:
    layouts = [layout for item in items if (layout := item._matrix.layout) is not None]
    if layouts:
        sizes = np.max([(layout.tiers, len(layout.component_sizes)) for layout in layouts], axis=0)
        items = [replace(item, _matrix=matrices.widened(item._matrix, *sizes)) for item in items]
    items = [
        replace(item, _members=item._members and replace(item._members, largest=item.size))
        for item in items
    ]
    return jax.tree.map(lambda *leaves: jax.device_put(np.stack(leaves)), *items)


KINDS = [
    Kind(
        "operator_stack",
        (Operator,),
        lambda operators: {"items": Inline(unstacked(operators))},
        _stack,
        lambda operator: operator.bounds.ndim > 1,
    ),
    Kind("operator", (Operator,), _described, _operator),
    constructed("basis", Basis, _PAIRS, partial(_basis, Basis)),
    constructed(
        "hodge_basis",
        HodgeBasis,
        _PAIRS,
        partial(_basis, HodgeBasis),
        rank="k",
        signs="_signs",
        signed="_signed",
    ),
    constructed("encoding", Encoding, "vectors eigenvalues mask"),
]
