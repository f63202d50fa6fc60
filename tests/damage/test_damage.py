"""A damaged file gives a result or a clear error: never a crash, a hang or a stray exception."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.damage.originals import FAMILIES


def check(folder, seeds, *families):
    run = subprocess.run(
        [sys.executable, "-m", "tests.damage.trials", folder, str(seeds), "0", *families],
        cwd=Path(__file__).parents[2],
        env=os.environ | {"PYTHONFAULTHANDLER": "1"},
        capture_output=True,
        text=True,
    )
    lines = run.stdout.splitlines()
    assert run.returncode == 0, f"{lines[-1:]} in {folder}\n{run.stderr}"
    assert [line for line in lines if not line.endswith((": read", ": refused"))] == []
    assert {line.rpartition(" ")[2] for line in lines} == {"read", "refused"}


pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")


def test_a_few_files_of_each_format(tmp_path):
    check(tmp_path, 12, "graphs", "meshes", "tables", "data_sets", "objects")


@pytest.mark.slow
@pytest.mark.parametrize("family", FAMILIES)
def test_many_files(tmp_path, family):
    check(tmp_path, 150 if family == "more_objects" else 400, family)
