"""What the JAX side of the kernel and its Numba side agree on."""

ASCENT, DESCENT, GRADIENT = range(3)
"""What a call does. An ascent runs x's recurrence, and sums its terms into a bank, or takes
their inner products with y, or both. A descent is Clenshaw's sum of y. A gradient runs the two
side by side."""

PLAN, ORDER, OFFSETS, COLUMNS, SIZE, REACH, DEGREE = range(7)
ENTRIES, INTERVAL, COEFFICIENTS, X, Y, BALANCE, MASS = range(7, 14)
"""The operands, integers first. Each has a batch axis; one that is not needed is empty."""

OUT, MOMENTS, WORK = range(3)
"""The results: signals or a gradient, inner products, and one set of work arrays a thread."""

MODE, KERNEL, TILE_ROWS, WIDTH, ITEMSIZE, POWERS, NO_DIAGONAL = range(7)
NODES, CHANNELS, FILTERS, TERMS, CHUNKS, MIXES = range(7, 13)
"""The integers in the plan."""

MIXING_WIDTH = 8
"""The narrowest tile that mixes channels; it must be at least twice as wide as it is high."""

NEAR_BYTES = 8192
"""A stretch of a plane this long is still in the nearest cache when a second loop reads it."""

KERNELS = 32
"""Room in the table of compiled sweeps."""

STAGGER = 1088
"""Spare numbers after each plane, so that the same row of two falls in different cache sets."""

FFI_VERSION = 0, 6
"""The version of XLA's C interface whose structs the kernel reads."""
