"""Signals on a graph that change in time (Grassi, Loukas, Perraudin and Ricaud 2018)."""
