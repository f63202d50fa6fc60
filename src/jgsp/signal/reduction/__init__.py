"""Smaller graphs that behave like a given one, and the resistances that they preserve."""
