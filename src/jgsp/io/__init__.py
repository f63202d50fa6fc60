"""Reading users' files."""

from jgsp.io.meshes import read_mesh

__all__ = ["read_mesh"]
