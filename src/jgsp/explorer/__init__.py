"""An interactive page on which to see what a filter does to a signal on a graph."""

from jgsp.explorer.exploring import explore
from jgsp.explorer.page import Page

__all__ = ["Page", "explore"]
