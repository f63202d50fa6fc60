"""Running a group of cases that share their compiled code, and judging each answer."""

import re
from collections import Counter
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from numpy.linalg import norm

import jgsp
from tests import reference as ref
from tests.differential import cases
from tests.differential.kinds import KINDS, RESPONSES

BATCH = 4
REFUSALS = "No polynomial|so steep|grows so fast|not diagonalisable|did not converge"
"""The errors that the manual allows, on input that is valid."""
SLACK = 10
"""The manual gives derivatives no tolerance of their own. They get this many times a value's."""


class Group(NamedTuple):
    """What decides the compiled code.

    The mode is "vmap" over a stack; "jit" or "grad" on one padded member; or "plain", with neither
    padding nor derivatives. The method is one of ``apply``, or "basis", which passes a basis and
    also asks for the operator's other measures.
    """

    kind: str
    mode: str
    method: str
    response: str
    channels: tuple[int, ...]
    bits: int
    sizes: tuple[int, ...] = tuple(range(9, 25))

    @property
    def tol(self):
        """A directed basis is accepted until its condition times the rounding is 1e-4 or 2e-10."""
        if KINDS[self.kind].spectrum == "complex" and self.method == "basis":
            return {32: 1e-4, 64: 2e-10}[self.bits]
        return {32: 1e-5, 64: 1e-10}[self.bits]

    @property
    def may_refuse(self):
        """On a small graph a basis or a solve takes over, unless it is forbidden or missing."""
        if KINDS[self.kind].spectrum == "complex":
            return self.method == "basis"
        return self.method in ("chebyshev", "lanczos", "solve") and self.response != "polynomial"

    def __str__(self):
        channels = "x".join(map(str, self.channels)) or "flat"
        return "-".join([*self[:4], channels, f"f{self.bits}", f"n{max(self.sizes)}"])


class Inputs(NamedTuple):
    t: float
    x: np.ndarray
    probe: np.ndarray
    unit: float  # Of the matrix.
    weight_unit: float


def ask(group, structure, inputs):
    """Give jgsp's answers."""
    kind, response = KINDS[group.kind], RESPONSES[group.response]

    def operator(weights):
        return kind.build(cases.with_weights(structure, weights), inputs.weight_unit)

    def filtered(weights, t, x):
        L, g = operator(weights if kind.traceable else own), response.build(t, inputs.unit)
        if group.method == "basis":
            return jgsp.apply(g, jgsp.fourier_basis(L), x)
        return jgsp.apply(g, L, x, method=group.method)

    def measured(weights):
        L = operator(weights)
        return jgsp.smoothness(L, inputs.x).real.sum(), jgsp.lambda_max(L)

    own = cases.weights_of(structure)
    L = operator(own)
    answers = {"product": L @ inputs.x, "bounds": L.bounds}
    if group.kind == "combinatorial":
        answers["incidence"] = -jgsp.divergence(structure, jgsp.gradient(structure, inputs.x))
    if group.mode == "plain":
        return answers | {"value": filtered(own, inputs.t, inputs.x)}
    y, pull_back = jax.vjp(filtered, own, inputs.t, inputs.x)
    answers |= zip(
        ("by weights", "by t", "by x"), pull_back(inputs.probe.astype(y.dtype)), strict=True
    )
    if group.method == "basis":
        (smoothness, top), pull_back = jax.vjp(measured, own)
        zero, one = jnp.zeros_like(top), jnp.ones_like(top)
        answers["smoothness"], answers["lambda_max"] = smoothness, top
        answers["smoothness by weights"] = pull_back((one, zero))[0]
        answers["lambda_max by weights"] = pull_back((zero, one))[0]
        answers["transposed"] = L.T @ inputs.x
        basis = jgsp.fourier_basis(L)
        answers["eigenvalues"], answers["mask"] = basis.eigenvalues, basis.mask
    return answers | {"value": y}


class Problem:
    """One case of a group, with the dense answers to it."""

    def __init__(self, group, seed):
        self.group, self.kind = group, KINDS[group.kind]
        self.response, dtype = RESPONSES[group.response], np.dtype(f"float{group.bits}").type
        self.case = case = cases.draw(seed, self.kind, dtype, group.sizes)
        weight_unit = dtype(np.abs(case.weights[0]).max(initial=0) or 1)
        self.dense = self.kind.dense(case.structure, float(weight_unit))
        self.M = M = self.dense(case.weights)
        self.spectrum = np.linalg.eigvals(M)
        self.size = _largest(np.abs(M))  # What rounding is relative to.
        self.radius = np.abs(self.spectrum).max(initial=0)
        unit = dtype((self.size if self.kind.spectrum == "complex" else self.radius) or 1)
        reach = self.response.reach[self.kind.spectrum]
        t = dtype(np.exp(case.rng.uniform(np.log(0.01), np.log(reach))) / unit)
        self.noise, mean = case.signal(len(M), group.channels, dtype)
        probe = case.rng.normal(size=self.noise.shape).astype(dtype)
        self.inputs = Inputs(t, (self.noise + mean).astype(dtype), probe, unit, weight_unit)
        self.name = f"{case.name}, mean {mean:g}, t * unit {t * unit:.3g}"

    def _changed(self, step):
        pairs = zip(self.case.weights, self.case.direction, strict=True)
        return self.dense([w * (1 + step * direction) for w, direction in pairs])

    def _is_smooth(self):
        """Degrees that are a maximum have a kink, which differences must not straddle."""
        near, far = (ref.numerical_gradient(self._changed, 0.0, step) for step in (5e-4, 1e-3))
        return norm(near - far) <= 1e-7 * self.size

    def _skew_rounding(self, x, probe):
        """An inner product rounds as its factors' norms under the mass and under its inverse."""
        if not (self.kind.mass and x.size):
            return 1
        roots = self.kind.mass(self.case.structure, self.case.weights)[:, None] ** 0.5
        growth = norm(roots * x) * norm(probe / roots) / (norm(x) * norm(probe))
        return max(1, growth * np.finfo(self.inputs.x.dtype).eps / self.group.tol)

    def _along(self, gradients):
        triples = zip(gradients, self.case.weights, self.case.direction, strict=True)
        return sum(g[: len(w)] @ (w * d) + g[len(w) :].sum() for g, w, d in triples)

    def errors(self, answers):
        """Give each answer's error, and what that is allowed to be in units of the tolerance."""
        M, n = self.M, len(self.M)
        t, x, probe, unit, _ = (np.asarray(a, float) for a in self.inputs)
        x, probe, noise = (a.reshape(n, -1 if n else 1) for a in (x, probe, self.noise))
        centred = noise if self.kind.ignores_mean else x

        def missed(name, expected, weights=1):
            rows = answers[name].reshape(len(answers[name]), -1 if answers[name].size else 1)
            return norm(weights * (rows[:n] - expected)) if n else 0 * rows.sum()

        def filtered(name, expected, signal, power):
            """Gains bound a skew operator's errors only in the norm that makes it self-adjoint."""
            error = missed(name, expected)
            if self.kind.mass and n:
                roots = self.kind.mass(self.case.structure, self.case.weights)[:, None] ** power
                weighted = missed(name, expected, roots) / norm(roots * signal)
                error = min(error, weighted * norm(signal))
            return name, error, peak * norm(signal)

        def g(t, M):
            return self.response.dense(t, unit, M) if n else M

        def slope(function):
            return ref.numerical_gradient(function, 0.0).real

        G = g(t, M)
        ends = [0, unit] if self.kind.spectrum == "positive" else [-unit, 0, unit]
        peak = max(_largest(G), _largest(self.response.dense(t, unit, np.diag(ends))))
        low, high = answers["bounds"]
        outside = np.maximum(low - self.spectrum.real, self.spectrum.real - high).max(initial=0)
        yield "bounds", outside, 0.1 * self.size
        yield "product", missed("product", M @ centred), 0.1 * self.size * norm(x)
        if "incidence" in answers:
            yield "incidence", missed("incidence", M @ centred), 0.1 * self.size * norm(centred)
        yield filtered("value", G @ x, x, 0.5)
        if "by x" not in answers:
            return
        yield filtered("by x", (G.T @ probe).real, probe, -0.5)
        scale = SLACK * peak * min(1, t * unit) * self._skew_rounding(x, probe)
        expected = slope(lambda h: np.vdot(probe, g(t * (1 + h), M) @ x))
        yield "by t", abs(answers["by t"] * t - expected), scale * norm(x)
        if self.kind.traceable and self._is_smooth():
            expected = slope(lambda h: np.vdot(probe, g(t, self._changed(h)) @ centred))
            error = abs(self._along(answers["by weights"]) - expected)
            allowed = scale * norm(centred)
            if self.kind.spectrum == "positive" and (self.kind.signed or self.kind.rank):
                # With no form in differences, four terms as large as t * unit cancel on each edge.
                rounding = 8 * np.finfo(self.inputs.x.dtype).eps * t * unit * norm(probe) * norm(x)
                allowed = max(allowed, rounding / self.group.tol)
            yield "by weights", error, allowed
        if "smoothness" not in answers:
            return

        def energy(M):
            return np.vdot(centred if self.group.kind == "combinatorial" else x, M @ centred).real

        def top(M):
            values = np.r_[np.linalg.eigvals(M), zeros]
            values = np.sort(np.abs(values) if self.kind.spectrum == "complex" else values.real)
            return values[::-1] if n else np.zeros(1)

        scale = (
            self.size * norm(centred) * norm(centred if self.group.kind == "combinatorial" else x)
        )
        yield "smoothness", abs(answers["smoothness"] - energy(M)), scale
        expected = slope(lambda h: energy(self._changed(h)))
        lightest = min(np.abs(w).min(where=w != 0, initial=1) for w in self.case.weights)
        may_overflow = scale / lightest > np.finfo(self.inputs.x.dtype).max
        if self._is_smooth() and not may_overflow:
            error = abs(self._along(answers["smoothness by weights"]) - expected)
            yield "smoothness by weights", error, SLACK * scale
        yield "transposed", missed("transposed", M.T @ x), 0.1 * self.size * norm(x)
        found = answers["eigenvalues"][answers["mask"]]
        zeros = np.zeros(len(found) - n if self.kind.is_dense else 0)  # It has no mask for padding.
        distances = np.abs(found[:, None] - np.r_[self.spectrum, zeros][None])
        error = max(distances.min(axis, initial=np.inf).max(initial=0) for axis in (0, 1))
        yield "eigenvalues", error, self.radius
        tops, looser = top(M), 1 if self.group.bits == 32 else 10
        yield "lambda_max", abs(answers["lambda_max"] - tops[0]), looser * self.radius
        if n > 1 and tops[0] - tops[1] > 0.1 * self.radius:  # A repeated one has no derivative.
            expected = slope(lambda h: top(self._changed(h))[0])
            error = abs(self._along(answers["lambda_max by weights"]) - expected)
            yield "lambda_max by weights", error, SLACK * looser * self.radius


def _largest(matrix):
    return norm(matrix, 2) if matrix.size else 0.0


def _or_refusal(function, *arguments):
    try:
        return jax.device_get(function(*arguments))
    except ValueError as error:
        if not re.search(REFUSALS, str(error)):
            raise
        return None


def _answers(group, problems):
    """Give each problem's answers, or ``None`` where they were refused."""
    function = partial(ask, group)
    if group.mode == "plain" or not KINDS[group.kind].traceable:
        return [_or_refusal(function, p.case.structure, p.inputs) for p in problems]
    stack = jax.device_get(jgsp.stack(p.case.structure for p in problems))
    rows = jax.eval_shape(KINDS[group.kind].build, jax.tree.map(lambda a: a[0], stack), 1.0).size

    def padded(a):
        return np.pad(a, [(0, rows - len(a))] + [(0, 0)] * (a.ndim - 1)) if a.ndim else a

    columns = zip(*(p.inputs for p in problems), strict=True)
    everything = stack, Inputs(*(np.stack([padded(a) for a in column]) for column in columns))

    def part(tree, index):
        return jax.tree.map(lambda leaf: leaf[index], tree)

    if group.mode != "vmap":
        function = jax.jit(function) if group.mode == "jit" else function
        members = (jax.device_put(part(everything, i)) for i in range(len(problems)))
        return [_or_refusal(function, *member) for member in members]
    function = jax.jit(jax.vmap(function))
    starts = range(0, len(problems), BATCH)
    batches = [jax.device_get(function(*part(everything, slice(i, i + BATCH)))) for i in starts]
    return [part(batch, i) for batch in batches for i in range(BATCH)]


def _is_refused(group, answers, size):
    """Compiled code refuses with NaN, in the gradient too; padding may stay zero."""
    if answers is None or group.mode not in ("jit", "vmap"):
        return answers is None
    return np.isnan(answers["value"][:size]).all() and np.isnan(answers["by t"])


def run(group, seeds):
    """Give the count of each outcome, and a line for each wrong answer."""
    tol, outcomes, faults = group.tol, Counter(), []
    with jax.enable_x64(group.bits == 64):
        problems = [Problem(group, seed) for seed in seeds]
        for problem, answers in zip(problems, _answers(group, problems), strict=True):
            if not _is_refused(group, answers, len(problem.M)):
                wrong = [
                    f"{name} is off by {error / (tol * allowed or np.nan):.3g} tolerances"
                    for name, error, allowed in problem.errors(answers)
                    if not error <= tol * allowed
                ]
            elif group.may_refuse:
                outcomes["refused"] += 1
                continue
            else:
                wrong = ["refused"]
            outcomes["wrong" if wrong else "right"] += 1
            faults += [f"{problem.name}: {line}" for line in wrong]
    return outcomes, faults
