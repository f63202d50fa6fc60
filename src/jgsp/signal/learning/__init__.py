"""Learning the graph on which given signals are smooth."""
