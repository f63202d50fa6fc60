"""The AIFB knowledge graph."""

import re
from io import BytesIO, TextIOWrapper

import numpy as np
lazy import pandas as pd

from jgsp.datasets.archives import gunzip
from jgsp.datasets.arrays import read_table
from jgsp.datasets.node_sets import NodeData
from jgsp.datasets.store import Root, dataset
from jgsp.graphs import Graph

URL = "https://data.dgl.ai/dataset/aifb.tgz"
TRIPLES, SPLITS = "aifb_stripped.nt.gz", ("trainingSet.tsv", "testSet.tsv")
STATEMENT = re.compile(r'(<\S*>|_:\S+)\s+(<\S*>)\s+(<\S*>|_:\S+|".*"\S*)\s*\.')


def aifb(root: Root = None) -> NodeData:
    """Load AIFB (Bloehdorn and Sure 2007), split as by Ristoski et al. (2016).

    Each triple is an arc from subject to object, whose type is the relation; no inverses are
    added. Nodes are named by URI, or as written if literal or blank. People are labelled by
    research group. There are no features and no validation nodes.

    Args:
        root: The folder that holds ``relational/aifb/``, or ``relational/aifb.tgz``.
    """
    unpacked = {f"relational/aifb/{name}": None for name in (TRIPLES, *SPLITS)}
    with dataset(root, unpacked, {"relational/aifb.tgz": URL}) as files:
        with files.open(TRIPLES) as file:
            triples = pd.DataFrame(_triples(gunzip(file)))
        ends, names = pd.factorize(triples[[0, 2]].to_numpy().ravel())
        types, relations = pd.factorize(triples[1], sort=True)
        groups, masks = np.full(len(names), None), []
        for split in SPLITS:
            with files.open(split) as file:
                table = read_table(file, sep="\t", dtype=str).map(str.strip)
                people = table["person"]
                nodes = pd.Index(names).get_indexer(people)
                if (nodes < 0).any():
                    raise ValueError(f"{people[nodes < 0].iloc[0]} is in no triple")
                if groups[nodes].any():
                    raise ValueError("it shares a person with the training set")
                groups[nodes] = table["label_affiliation"]
                masks.append(np.isin(np.arange(len(names)), nodes))
    graph = Graph.from_edges(ends.reshape(-1, 2), directed=True, types=types, names=names)
    labels, (train, test) = pd.factorize(groups, sort=True)[0], masks
    return NodeData(graph, None, labels, train, np.zeros_like(train), test, tuple(relations))


def _triples(stream: BytesIO) -> list[list[str]]:
    """Split N-Triples into terms. An RDF parser would normalise literals, and so merge nodes."""
    triples = []
    for number, line in enumerate(map(str.strip, TextIOWrapper(stream, "utf-8-sig")), 1):
        if match := STATEMENT.fullmatch(line):
            triples.append([term[1:-1] if term[0] == "<" else term for term in match.groups()])
        elif line and not line.startswith("#"):
            raise ValueError(f"line {number} is not a triple")
    if not triples:
        raise ValueError("it is empty")
    return triples
