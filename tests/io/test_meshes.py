import struct

import numpy as np
import pytest
import trimesh

import jgsp

POINTS = [[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0], [0.5, 0.5, 1]]
FACES = [(3, 2, 1, 0), (0, 1, 4), (1, 2, 4), (2, 3, 4), (3, 0, 4)]
ROWS = "".join(f"{x} {y} {z}\n" for x, y, z in POINTS)
LISTS = "".join(f"{len(face)} {' '.join(map(str, face))} 7\n" for face in FACES)
PLY = (
    "ply\nformat {} 1.0\ncomment Pyramide à base carrée\nelement vertex 5\n"
    "property float x\nproperty float y\nproperty float z\nelement face 5\n"
    "property list uchar int vertex_indices\nproperty ushort red\nelement edge 0\nend_header\n"
)
TEXTS = {
    "obj": "mtllib C:\\\nmtllib a\no base\nv 0 0 0\nv 1 0 0\nv\t1 1 0\nv 0 1 0 # top left\nvt 0 0\n"
    "vt 1 1\nusemtl a\nf -1 -2 \\\n -3 -4\no roof\nv 0.5 0.5 1 255 0 0\nusemtl b\n"
    "f 1/1 2/2 5/1\nusemtl a\nf 2//1 3//1 5//1\nf 3/2/1 4/1/1 -1/2/1\nf 4 1 5\n",
    "off": f"OFF\n# A pyramid\n5 5 0\n{ROWS}{LISTS}",
    "ply": PLY.format("ascii") + ROWS + LISTS,
}
SAVINGS = {
    "clean": str.encode,
    "windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "old mac": lambda text: text.replace("\n", "\r").encode("latin-1"),
    "loose": lambda text: ("# Title\n" + text.upper().replace("\n", " \n\n  ").rstrip()).encode(),
}


def read(folder, name, data, **options):
    (folder / name).write_bytes(data if isinstance(data, bytes) else data.encode())
    return jgsp.read_mesh(folder / name, **options)


def binary_ply(order="<"):
    header = PLY.format("binary_big_endian" if order == ">" else "binary_little_endian")
    faces = (struct.pack(f"{order}B{len(face)}iH", len(face), *face, 7) for face in FACES)
    return header.encode() + np.array(POINTS, f"{order}f4").tobytes() + b"".join(faces)


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize("suffix", TEXTS)
def test_text_files_however_they_are_saved(suffix, saving, tmp_path):
    mesh = read(tmp_path, f"pyramid.{suffix.upper()}", SAVINGS[saving](TEXTS[suffix]))
    assert mesh.faces == FACES
    assert mesh.coordinates.tolist() == POINTS


@pytest.mark.parametrize("order", "<>")
def test_binary_ply_with_mixed_polygons(order, tmp_path):
    mesh = read(tmp_path, "pyramid.ply", binary_ply(order))
    assert mesh.faces == FACES
    assert mesh.coordinates.tolist() == POINTS


def test_counts_glued_to_the_off_keyword(tmp_path):
    assert read(tmp_path, "a.off", f"OFF5 5 0\n{ROWS}{LISTS}").faces == FACES


@pytest.mark.parametrize("kind", ["obj", "off", "ply", "stl", "stl_ascii"])
def test_a_torus_that_trimesh_cut_up_and_wrote(kind, tmp_path):
    torus = trimesh.creation.torus(2, 1, 12, 8)
    torus.unmerge_vertices()
    data = torus.export(file_type=kind)
    mesh = read(tmp_path, f"torus.{kind[:3]}", data)
    assert mesh.sizes == (96, 288, 192)
    assert jgsp.hodge.betti(mesh) == (1, 2, 1)
    np.testing.assert_allclose(mesh.coordinates[mesh.triangles], torus.triangles, atol=1e-6)
    assert read(tmp_path, f"torus.{kind[:3]}", data, weld=False).num_nodes == 576


def test_closed_bodies_that_touch_stay_apart_and_slivers_go(tmp_path):
    twice = f"OFF\n10 10 0\n{ROWS}{ROWS}{LISTS}" + "".join(
        f"{len(face)} {' '.join(str(i + 5) for i in face)}\n" for face in FACES
    )
    assert jgsp.hodge.betti(read(tmp_path, "a.off", twice)) == (2, 0, 2)
    corners = "0 0 0", "1 0 0", "0 1 0", "-0 0 0", "0 0 0", "1 0 0"
    soup = "solid\n" + "".join(f"vertex {corner}\n" for corner in corners) + "endsolid\n"
    assert read(tmp_path, "a.stl", soup).sizes == (3, 3, 1)


@pytest.mark.parametrize(
    ("name", "betti", "sizes"),
    [
        ("torus.obj", (1, 2, 1), (2304, 6912, 4608)),
        ("3holes.off", (1, 6, 1), (3596, 10800, 7200)),
        ("spot.obj", (1, 0, 1), (2930, 8784, 5856)),
    ],
)
def test_real_meshes(name, betti, sizes, data):
    mesh = jgsp.read_mesh(data / "files" / name)
    assert (jgsp.hodge.betti(mesh), mesh.sizes) == (betti, sizes)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", "", "must end in"),
        ("a.obj", "", "no vertices"),
        ("a.obj", "v 0 0 0\n\nv 0,5 1 0", "line 3, 'v 0,5 1 0'"),
        ("a.obj", "v 0 0 0\nv 1 0 0\nf 1 2 3", "not among its 2"),
        ("a.obj", "v 0 0 0\nv 1 0 0\nf 1 2 1", "line 3, .* repeats a vertex"),
        ("a.obj", "v 0 0 0\nv 1 0 0\nf 0 1 2", "line 3"),
        ("a.off", TEXTS["off"][:-10], "ends early"),
        ("a.off", TEXTS["off"] + "3 0 1 2", "more than its header"),
        ("a.off", "<html>", "no line OFF"),
        ("a.ply", TEXTS["ply"][:-4], "ends early"),
        ("a.ply", binary_ply().replace(b"face 5", b"face 4"), "more than its header"),
        ("a.stl", bytes(80) + struct.pack("<I", 1) + 100 * b"a", "more than its header"),
        ("a.obj", TEXTS["obj"].encode("utf-16"), "UTF-16"),
        ("a.ply", binary_ply()[:-1], "ends early"),
        ("a.ply", binary_ply().replace(b"face 5", b"face 9999999999"), "ends early"),
        ("a.stl", bytes(80) + struct.pack("<I", 2) + bytes(70), "cut short"),
        ("a.stl", "solid\nvertex 0 0 0\nvertex 1 0 0\nvertex 0 1 0\n", "ends early"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_faulty_files_are_named(name, content, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, name, content)
