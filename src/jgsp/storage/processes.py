"""Gaussian processes: kernels, posteriors, and estimators with the features that they learned."""

from typing import Any

from jgsp.engine.deferred import Deferred
from jgsp.gp import (
    channels,
    covariances,
    descriptions,
    features,
    kernels,
    likelihoods,
    matrix_free,
    posteriors,
)
from jgsp.gp.calibration import Calibrated
from jgsp.gp.describer import Describer
from jgsp.gp.estimators import GraphClassifier, GraphRegressor
from jgsp.gp.spectral import Spectral
from jgsp.graphs import Graph
from jgsp.storage.kinds import Kind, constructed, filled
from jgsp.storage.responses import combination

_POSTERIOR: dict[str, Any] = {
    "anchors": "_anchors",
    "weights": "_weights",
    "roots": "_roots",
    "offset": "_offset",
    "shape": "_shape",
}


def _described_spectral(kernel: Spectral) -> dict[str, Any]:
    return {
        "response": kernel.response,
        "domain": kernel._domain,
        "variance": kernel.variance,
        "laplacian": kernel.kind,
        "normalized": kernel.normalized,
        "weights": kernel.weights,
        "weight_spread": kernel.weight_spread,
        "basis": None if kernel._basis is None else kernel._basis.value,
    }


def _spectral(domain: Any, laplacian: Any, weights: Any, basis: Any, **fields: Any) -> Spectral:
    options = {"kind": laplacian, "learn_weights": True} if isinstance(domain, Graph) else {}
    basis = None if basis is None else Deferred.of(basis)
    kernel = Spectral(domain=domain, **fields, **options)
    return kernel._with(kind=laplacian, weights=weights, _basis=basis)


def _described_matrix_free(posterior: matrix_free.MatrixFreeRegression) -> dict[str, Any]:
    """The solution is in the solver's own variables, so keep the problem and solve it again."""
    return {
        "kernel": posterior.kernel,
        "noise": posterior.noise,
        "inputs": posterior._system.x,
        "residuals": posterior._y,
        "offset": posterior._offset,
        "shape": posterior._shape,
        "key": posterior._key,
    }


def _matrix_free(
    kernel: Any, noise: Any, inputs: Any, residuals: Any, offset: Any, shape: Any, key: Any
) -> matrix_free.MatrixFreeRegression:
    return matrix_free.regress(kernel, noise, inputs, residuals, offset, shape, key, steps=0)


def _estimator(name: str, cls: type, settings: str, **learned: str) -> Kind:
    """Make a kind of an estimator's settings and, if it is fitted, of what it has learned."""

    def describe(estimator: Any) -> dict[str, Any]:
        state = vars(estimator)
        fields = {field: state[field] for field in settings.split()}
        return fields | {field: state[key] for field, key in learned.items() if key in state}

    def build(**fields: Any) -> Any:
        estimator = cls(**{field: fields.pop(field) for field in settings.split()})
        vars(estimator).update({learned[field]: value for field, value in fields.items()})
        return estimator

    return Kind(name, (cls,), describe, build)


KINDS = [
    constructed("gp.matern", covariances.Matern, "nu kappa"),
    constructed("gp.diffusion", covariances.Diffusion, "kappa"),
    constructed("gp.random_walk", covariances.RandomWalk, "steps slack"),
    constructed("gp.part", covariances.Part, "response variance"),
    constructed("gp.wavelets", features.Wavelets, "low bands"),
    constructed("gp.spectrum", features.Spectrum, "eigenvalues coefficients"),
    # Kernels.
    constructed("gp.constant", kernels.Constant, "variance"),
    combination("gp.sum", kernels.Sum),
    combination("gp.product", kernels.Product),
    constructed("gp.selected", kernels.Selected, "kernel key"),
    constructed("gp.mapped", kernels.Mapped, "kernel features"),
    constructed("gp.rbf", kernels.RBF, "lengthscale variance"),
    constructed("gp.vector_matern", kernels.VectorMatern, "lengthscale variance nu"),
    Kind("gp.spectral", (Spectral,), _described_spectral, _spectral),
    # Posteriors.
    constructed("gp.regression", posteriors.Regression, "kernel evidence noise", **_POSTERIOR),
    constructed(
        "gp.classification",
        posteriors.Classification,
        "kernel evidence",
        link="_link",
        **_POSTERIOR,
    ),
    Kind(
        "gp.matrix_free", (matrix_free.MatrixFreeRegression,), _described_matrix_free, _matrix_free
    ),
    constructed("gp.prediction", posteriors.Prediction, "mean variance"),
    constructed("gp.link", Calibrated, "sharpness bias", likelihood="_likelihood"),
    constructed("gp.probit", likelihoods.Probit, ""),
    constructed("gp.softmax", likelihoods.Softmax, "", classes="latents"),
    # Estimators.
    _estimator(
        "gp.graph_classifier",
        GraphClassifier,
        "features split method inducing steps seed",
        classes="classes_",
        posterior="posterior_",
        describer="_describer",
    ),
    _estimator(
        "gp.graph_regressor",
        GraphRegressor,
        "features split inducing steps seed",
        posteriors="posteriors_",
        describer="_describer",
        origin="_origin",
        unit="_unit",
        shape="_shape",
    ),
    filled(
        "gp.describer",
        Describer,
        "widths split channels has_edges edge_unit parts descriptions",
        hodgelet="is_hodgelet",
    ),
    constructed(
        "gp.channels", channels.Channels, "degrees types nodes edges weights faces flow_units"
    ),
    constructed("gp.scaling", channels.Scaling, "columns origins units lifts"),
    filled("gp.features.fourier", descriptions.Fourier, "origin factor"),
    filled("gp.features.harmonic", descriptions.Harmonic, "origin factor"),
    filled("gp.features.wavelet", descriptions.Wavelet, ""),
    filled("gp.features.plain", descriptions.Plain, "origin factor"),
    filled("gp.features.cross", descriptions.Cross, "origin factor strongest bands of_matrix"),
    filled("gp.features.strongest", descriptions.Strongest, "directions pairs"),
    constructed("gp.features.norms", descriptions.WaveletFeatures, "bank", reference="_reference"),
]
