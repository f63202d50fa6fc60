"""The survey of speed leaves nothing out. Nothing is timed here."""

from inspect import ismodule

from typer.main import get_command

import jgsp
from benchmarks.survey.catalogue import CATALOGUE, JOBS, PASSIVE
from benchmarks.survey.entries import needs
from benchmarks.survey.inputs import CASES, MAKERS
from jgsp.cli import app

ENTERED = {name.split()[0] for name in CATALOGUE}


def public_callables(module=jgsp, prefix=""):
    for name in module.__all__:
        if ismodule(member := getattr(module, name)):
            yield from public_callables(member, f"{name}.")
        elif callable(member) and not (prefix and getattr(jgsp, name, None) is member):
            yield prefix + name


def test_every_public_callable_is_timed_or_has_nothing_to_time():
    classes = {name.rpartition(".")[0] for name in ENTERED}  # Timed through a method.
    assert set(public_callables()) - ENTERED - classes == set(PASSIVE.split())


def test_every_command_is_timed():
    timed = {name.split()[1] for name in CATALOGUE if name.startswith("jgsp ")}
    assert timed == set(get_command(app).commands)


def test_every_entry_can_be_given_its_inputs():
    for job, (entry, case) in JOBS.items():
        assert case is None or case in CASES, job
        wanted = set(entry.function()[1]).union(*map(needs, entry.peers.values()))
        assert wanted <= {"n", "order", *MAKERS, *entry.inputs}, job
