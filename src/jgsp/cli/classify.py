"""The command that classifies whole graphs, or the nodes of one."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
lazy import numpy as np
lazy from sklearn.metrics import ConfusionMatrixDisplay
lazy from sklearn.model_selection import StratifiedKFold

import jgsp
from jgsp.cli import outputs
from jgsp.cli.inputs import Joining, Reading, command
from jgsp.cli.messages import step, tell
from jgsp.cli.outputs import Output, Plot, Results
lazy from jgsp.io.labels import read_index, read_node_labels
lazy from jgsp.io.names import texts


@command
def classify(
    source: Annotated[
        Path,
        typer.Argument(
            help="A table with the columns file, label and perhaps signals; a TU data set's "
            "name, folder or archive; or a graph, followed by its nodes' labels."
        ),
    ],
    reading: Reading,
    joining: Joining,
    labels: Annotated[Path | None, typer.Argument(help="A table of some nodes' classes.")] = None,
    features: Annotated[
        Literal["cross", "fourier", "wavelet", "hodgelet"], typer.Option(help="For whole graphs.")
    ] = "cross",
    folds: Annotated[
        int, typer.Option(min=2, help="For cross-validation, if every graph has a label.")
    ] = 10,
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1, help="Decides the folds.")] = 0,
    save: Annotated[Path | None, typer.Option(help="Save the fitted graph classifier.")] = None,
    model: Annotated[Path | None, typer.Option(help="Use a saved graph classifier.")] = None,
    output: Output = None,
    plot: Plot = None,
) -> None:
    """Classify graphs, or the nodes of one, with a Gaussian process."""
    column = joining.column[-1] if joining.column else None
    if labels is not None:
        if save or model:
            raise ValueError("--save and --model are for whole graphs, not nodes. Drop them.")
        _nodes(source, labels, column, joining, reading, Results(output, plot, source, labels))
        return

    inputs: list[Path | None] = [source, model, *(source.rglob("*") if source.is_dir() else ())]
    names, items, classes = _collection(source, column, joining, reading, inputs)
    results = Results(output, plot, *inputs)
    outputs.check(save, (), inputs)
    if save and save.resolve() in {path.resolve() for path in (output, plot) if path}:
        raise ValueError(f"Two results would be saved to {save}. Choose another name for one.")

    is_known = classes != ""
    classifier = jgsp.load(model) if model else jgsp.gp.GraphClassifier(features, seed=seed)
    if not isinstance(classifier, jgsp.gp.GraphClassifier):
        raise ValueError(f"{model} holds no graph classifier. Make one with --save.")
    is_tested = is_known.all() and not model
    if not model:
        _check_classes(classes[is_known], source)
    if is_tested:
        kinds, shares = np.unique(classes), _held_out(classifier, items, classes, folds, seed)
    if not model and (save or not is_tested):
        with step(f"Fitting {is_known.sum():,} graphs"):
            classifier.fit([items[i] for i in np.flatnonzero(is_known)], classes[is_known])
    if not is_tested:
        with step("Predicting"):
            kinds, shares = classifier.classes_.astype(str), classifier.predict_proba(items)
    if save:
        jgsp.save(save, classifier)
    results.table([("graph", names), *_predictions(classes, kinds, shares)])
    results.picture(lambda figure: _draw_confusion(figure, classes, kinds[shares.argmax(1)]))


def _nodes(
    file: Path,
    labels: Path,
    column: str | None,
    joining: Joining,
    reading: Reading,
    results: Results,
) -> None:
    graph = reading.plain_graph(file)
    classes = read_node_labels(
        labels, graph, column, joining.node_column, joining.skip_unknown, **reading.dialect
    )
    known = np.flatnonzero(classes != "")
    _check_classes(classes[known], labels)
    kinds, codes = np.unique(classes[known], return_inverse=True)
    with step(f"Learning from {len(known):,} nodes"):
        kernel = jgsp.gp.Spectral(jgsp.gp.Matern(), jgsp.laplacian(graph, "symmetric"))
        posterior = jgsp.gp.classify(kernel, known, codes)
        shares = np.asarray(posterior.probabilities(np.arange(graph.num_nodes)))
    results.table([("node", texts(graph)), *_predictions(classes, kinds, shares)])
    predicted = kinds[shares.argmax(1)]
    results.picture(
        lambda f: jgsp.plot.clusters(graph, predicted, highlight=known, ax=f.subplots())
    )


def _collection(
    source: Path, column: str | None, joining: Joining, reading: Reading, inputs: list[Any]
) -> Any:
    """Give the graphs' names, their pairs with signals, and their labels; add to the inputs."""
    is_name = not source.exists() and re.fullmatch(r"[\w-]+", str(source))
    if is_name or source.is_dir() or source.suffix.lower() == ".zip":
        with step(f"Reading {source}"):
            data = jgsp.datasets.tu(str(source) if is_name else source)
        if data.num_classes is None:
            raise ValueError(f"{source} has targets, not classes. Use jgsp.gp.GraphRegressor.")
        items: list[Any] = list(zip(data.graphs, data.signals, strict=True))
        return np.arange(1, len(items) + 1), items, data.label_values.astype(str)

    files, tables, classes = read_index(source, column, **reading.dialect)
    items, headings = [], None
    for file, table in zip(files, tables, strict=True):
        inputs += [source.parent / name for name in (file, table) if name]
        graph, signals = reading.plain_graph(source.parent / file), None
        if table:  # Later tables give the first one's columns, in its order.
            signals = replace(joining, column=headings).signals(
                source.parent / table, graph, reading
            )
            headings = list(signals)
        items.append((graph, None if signals is None else signals.to_numpy()))
    return files, items, classes


def _check_classes(labels: Any, file: Path) -> None:
    if len(set(labels)) < 2:
        raise ValueError(f"{file} has fewer than two classes. Label examples of at least two.")


def _held_out(classifier: Any, items: list[Any], labels: Any, folds: int, seed: int) -> Any:
    """Give each graph's probabilities from a classifier that has not seen it."""
    kinds, counts = np.unique(labels, return_counts=True)
    if counts.min() < 2:
        raise ValueError(
            f"Only one graph has the label {str(kinds[counts.argmin()])!r}, so it cannot be "
            "cross-validated. Add another, or leave out the labels that you want predicted."
        )
    splits = StratifiedKFold(
        folds := min(folds, int(counts.min())), shuffle=True, random_state=seed
    )
    shares, scores = np.empty((len(items), len(kinds))), []
    for fold, (train, test) in enumerate(splits.split(labels, labels), 1):
        with step(f"Fold {fold} of {folds}", is_one_of_many=True):
            classifier.fit([items[i] for i in train], labels[train])
            shares[test] = classifier.predict_proba([items[i] for i in test])
        scores.append(100 * np.mean(kinds[shares[test].argmax(1)] == labels[test]))
    tell(f"Accuracy over {folds} folds: {np.mean(scores):.1f} ± {np.std(scores):.1f} %.")
    return shares


def _predictions(labels: Any, kinds: Any, shares: Any) -> list[tuple[str, Any]]:
    columns = [(f"p_{kind}", share) for kind, share in zip(kinds, shares.T, strict=True)]
    return [("label", labels), ("predicted", kinds[shares.argmax(1)]), *columns]


def _draw_confusion(figure: Any, labels: Any, predicted: Any) -> None:
    labels, ax = [label or "(none)" for label in labels], figure.subplots()
    ConfusionMatrixDisplay.from_predictions(labels, predicted, cmap="Blues", ax=ax)
    for text in *ax.get_xticklabels(), *ax.get_yticklabels():
        text.set_parse_math(False)
