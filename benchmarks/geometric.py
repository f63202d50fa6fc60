"""The layers and models in PyTorch Geometric, and a ChebConv written for speed in plain torch."""

import numpy as np
import torch
import torch.nn.functional as F
from scipy import sparse
from torch_geometric.data import Data
from torch_geometric.loader import DataLoader
from torch_geometric.utils import spmm

from benchmarks import peers
from benchmarks.pyg import nn as pyg


def csr(matrix):
    matrix = sparse.csr_array(matrix, dtype=np.float32)
    matrix.sort_indices()
    matrix.indices, matrix.indptr = np.int32(matrix.indices), np.int32(matrix.indptr)
    return peers.to_torch(matrix)


def arcs(W):
    coo = W.tocoo()
    return torch.from_numpy(np.int64(coo.coords)), torch.from_numpy(np.float32(coo.data))


def gradients(layer, inputs, kernels, x):
    """Give the gradients of half the output's energy, in the kernels and in x."""
    x = torch.from_numpy(x).requires_grad_()

    def run():
        *of_kernels, of_x = torch.autograd.grad(layer(x, *inputs).square().sum() / 2, [*kernels, x])
        return torch.stack([g.T for g in of_kernels]).squeeze(0), of_x

    return run


def cheb_conv(W, kernel, x):
    """It has neither a cache nor a CSR form."""
    layer = pyg.ChebConv(*kernel.shape[1:], len(kernel), bias=False)
    for linear, matrix in zip(layer.lins, kernel, strict=True):
        linear.weight.data = torch.tensor(matrix.T.copy())
    return gradients(layer, (*arcs(W), None, 2.0), [linear.weight for linear in layer.lins], x)


def gcn_conv(W, kernel, x, form):
    layer = pyg.GCNConv(*kernel.shape, cached=True, bias=False)
    layer.lin.weight.data = torch.tensor(kernel.T.copy())
    return gradients(layer, adjacency(W, form), [layer.lin.weight], x)


def adjacency(W, form):
    if form == "edges":
        return arcs(W)
    return (torch.sparse_coo_tensor(*arcs(W), W.shape).to_sparse_csr(),)


def cheb_loop(W, kernel, x):
    """Stored terms, and Clenshaw's sum for the adjoint, all in place and without autograd."""
    matrix, kernel, x = (
        peers.to_torch(peers.doubled_shift(W)),
        torch.tensor(kernel),
        torch.tensor(x),
    )
    terms = torch.empty(len(kernel), *x.shape)

    def run():
        terms[0] = x
        torch.addmm(x, matrix, x, beta=0, alpha=0.5, out=terms[1])
        y = (x @ kernel[0]).addmm_(terms[1], kernel[1])
        for k in range(2, len(kernel)):
            torch.addmm(terms[k - 2], matrix, terms[k - 1], beta=-1, out=terms[k])
            y.addmm_(terms[k], kernel[k])
        later, current = torch.zeros_like(x), y @ kernel[-1].T
        for k in range(len(kernel) - 2, -1, -1):
            torch.addmm(later, matrix, current, beta=-1, alpha=1 if k else 0.5, out=later)
            later, current = current, later.addmm_(y, kernel[k].T)
        return torch.stack([term.T @ y for term in terms]), current

    return run


def _dropout(x, training):
    if x.layout == torch.strided:
        return F.dropout(x, 0.5, training)
    values = F.dropout(x.values(), 0.5, training)
    if x.is_sparse:
        return torch.sparse_coo_tensor(x.indices(), values, x.shape, is_coalesced=True)
    return torch.sparse_csr_tensor(x.crow_indices(), x.col_indices(), values, x.shape)


class GCN(torch.nn.Module):
    def __init__(self, W, form, width, classes):
        super().__init__()
        self.graph = adjacency(W, form)
        self.first = pyg.GCNConv(width, 16, cached=True)
        self.second = pyg.GCNConv(16, classes, cached=True)

    def forward(self, x):
        x = self.first(_dropout(x, self.training), *self.graph).relu()
        return self.second(_dropout(x, self.training), *self.graph)


class ChebNetII(torch.nn.Module):
    def __init__(self, W, form, width, classes):
        super().__init__()
        self.graph, self.form = adjacency(peers.doubled_shift(W), form), form
        self.first, self.second = pyg.Linear(width, 64), pyg.Linear(64, classes)
        self.heights, self.passing = torch.nn.Parameter(torch.ones(11)), pyg.SimpleConv()
        k = np.arange(11)
        cosines = np.cos(np.pi * np.outer(k, k[::-1] + 0.5) / 11)
        self.change = torch.tensor(np.where(k[:, None], 2, 1) / 11 * cosines).float()

    def _doubled(self, x):
        return self.passing(x, *self.graph) if self.form == "edges" else spmm(*self.graph, x)

    def forward(self, x):
        x = self.first(_dropout(x, self.training)).relu()
        previous = self.second(_dropout(x, self.training))
        c, term = self.change @ self.heights.relu(), self._doubled(previous) / 2
        y = c[0] * previous + c[1] * term
        for coefficient in c[2:]:
            previous, term = term, self._doubled(term) - previous
            y = y + coefficient * term
        return y


def train_nodes(kind, data, features, graph_form, feature_form, epochs):
    """Train and validate in each epoch; give the best validation accuracy."""
    model = kind(data.graph.to_scipy(), graph_form, features.shape[1], data.num_classes)
    x = csr(features)
    x = {"dense": x.to_dense, "CSR": lambda: x, "COO": x.to_sparse_coo}[feature_form]()
    optimizer = torch.optim.Adam(model.parameters(), 0.01, weight_decay=5e-4, fused=True)
    labels, best = torch.tensor(data.labels).long(), 0
    train, validation = (torch.tensor(np.flatnonzero(m)) for m in (data.train, data.validation))
    for _ in range(epochs):
        optimizer.zero_grad()
        F.cross_entropy(model.train()(x)[train], labels[train]).backward()
        optimizer.step()
        with torch.no_grad():
            logits = model.eval()(x)[validation]
            F.cross_entropy(logits, labels[validation]).item()
            best = max(best, (logits.argmax(1) == labels[validation]).float().mean().item())
    return best


class GraphClassifier(torch.nn.Module):
    """The same network as :class:`jgsp.nn.GraphClassifier` with its defaults."""

    def __init__(self, width, classes, hidden=64, depth=3):
        super().__init__()
        widths = width, *[hidden] * (depth - 1)
        self.layers = torch.nn.ModuleList(pyg.ChebConv(w, hidden, 4, bias=False) for w in widths)
        self.norms = torch.nn.ModuleList(pyg.GraphNorm(hidden) for _ in widths)
        self.head = torch.nn.Sequential(
            *(torch.nn.Dropout(0.2), torch.nn.Linear(2 * hidden, hidden), torch.nn.ReLU()),
            *(torch.nn.Dropout(0.2), torch.nn.Linear(hidden, classes)),
        )

    def forward(self, batch):
        x, ids, size = batch.x, batch.batch, batch.num_graphs
        for i, (layer, norm) in enumerate(zip(self.layers, self.norms, strict=True)):
            y = norm(layer(x, batch.edge_index, lambda_max=2.0), ids, size).relu()
            x = x + y if i else y
        summaries = pyg.global_mean_pool(x, ids, size), pyg.global_max_pool(x, ids, size)
        return self.head(torch.cat(summaries, 1))


def as_data(data):
    triples = zip(data.graphs, data.signals, data.labels, strict=True)
    return [Data(torch.tensor(x), arcs(g.to_scipy())[0], y=int(y)) for g, x, y in triples]


def train_graphs(items, is_validation, epochs):
    model, best = GraphClassifier(items[0].num_features, 2), 0
    optimizer = torch.optim.Adam(model.parameters(), 1e-3, fused=True)
    train, validation = ([items[i] for i in np.flatnonzero(is_validation == v)] for v in (0, 1))
    for _ in range(epochs):
        for batch in DataLoader(train, 64, shuffle=True):
            optimizer.zero_grad()
            F.cross_entropy(model.train()(batch), batch.y).backward()
            optimizer.step()
        with torch.no_grad():
            hits = sum((model.eval()(b).argmax(1) == b.y).sum() for b in DataLoader(validation, 64))
        best = max(best, hits.item() / len(validation))
    return best
