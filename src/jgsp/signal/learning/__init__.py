"""Learning the graph on which given signals are smooth."""

from jgsp.signal.learning.graphs import learn_graph, learn_weights

__all__ = ["learn_graph", "learn_weights"]
