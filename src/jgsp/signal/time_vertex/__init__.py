"""Signals on a graph that change in time (Grassi, Loukas, Perraudin and Ricaud 2018)."""

from jgsp.signal.time_vertex.filtering import joint_filter
from jgsp.signal.time_vertex.transform import inverse_joint_fourier, joint_fourier

__all__ = ["inverse_joint_fourier", "joint_filter", "joint_fourier"]
