"""What experiments share: recipes for training, and scoring, showing and keeping their runs."""

import json

import numpy as np
import optax
from scipy import sparse


def row_normalised(features):
    sums = np.asarray(features.sum(axis=1))
    return sparse.diags_array(1 / np.where(sums == 0, 1, sums)) @ features


def adam(rate, decay=0.0):
    """The papers add the L2 term to the gradient, which AdamW does not."""
    return optax.chain(optax.add_decayed_weights(decay), optax.adam(rate))


def above_its_mean(window):
    """Stop when the validation loss exceeds its mean over so many epochs before."""
    return lambda losses: (
        len(losses) > window + 1 and losses[-1] > np.mean(losses[-window - 1 : -1])
    )


def accuracy(predictions, labels, masks):
    """Give each run's, in percent."""
    return 100 * ((predictions == labels) & masks).sum(-1) / np.sum(masks, -1)


def spread(values, places=2):
    deviation = f" ± {np.std(values, ddof=1):.{places}f}" if np.size(values) > 1 else ""
    return f"{np.mean(values):.{places}f}{deviation}"


def remembered(options, name, run):
    """Keep a run's figures in the folder of results, if there is one, or read them from there."""
    if options.results is None or options.quick:
        return np.asarray(run())
    path = options.results / f"{name}.json"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        unfinished = path.with_suffix(".part")
        unfinished.write_text(json.dumps(np.asarray(run()).tolist()))
        unfinished.replace(path)
    return np.array(json.loads(path.read_text()))
