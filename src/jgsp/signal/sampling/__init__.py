"""Choosing the nodes at which to measure a bandlimited signal, and recovering it from them."""
