"""PyTorch Geometric, made to build its layers on Python 3.15."""

import typing

from torch_geometric import inspector, nn

__all__ = ["nn"]


def _evaluated(annotation, namespace):
    """Version 2.8 calls a private function of ``typing`` whose signature has changed."""

    def function():
        pass

    function.__annotations__ = {"value": annotation}
    return typing.get_type_hints(function, namespace)["value"]


inspector.eval_type = _evaluated
