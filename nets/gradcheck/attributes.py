"""Finding a hand-written layer's parameters, and the gradients that it stores beside them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from types import ModuleType
from typing import Any

import numpy as np

from nets.layers import Array

DEPTH = 5  # Enough for model.layers[0].W.value, and it ends any cycle.


@dataclass(frozen=True)
class Slot:
    """A place in a layer that holds an array: an attribute, or an entry of a dict or list."""

    holder: Any
    key: Any
    value: Array


def slots(thing: Any, path: str = "", depth: int = DEPTH) -> Iterator[tuple[str, Slot]]:
    """Every floating-point array that can be reached from a layer, with a path such as `fc1.W`."""
    holder = thing if isinstance(thing, dict | list) else getattr(thing, "__dict__", {})
    if depth == 0 or isinstance(thing, type | ModuleType):
        return
    for key, value in enumerate(holder) if isinstance(holder, list) else holder.items():
        name = f"{path}.{key}" if path else str(key)
        if isinstance(value, np.ndarray) and value.dtype.kind == "f":
            yield name, Slot(holder, key, value)
        else:
            yield from slots(value, name, depth - 1)


def is_gradient_of(gradient: str, parameter: str) -> bool:
    """Whether the first path is dW, grad_W, W_grad, W_bar, grads.W or W.grad for the second, W."""
    if gradient == parameter:
        return False
    *owner, name = _words(parameter, "param|params|parameters|data|value")
    *holder, last = _words(gradient, "grad|grads|gradient|gradients")
    stem = re.escape(name)
    marked = rf"(d|dl_?d|g|grad|gradient|nabla|delta)_?{stem}|{stem}_?(grad|grads|gradient|bar)"
    in_container = last == name and "grad" in gradient.lower() and "grad" not in parameter.lower()
    return owner == holder and (in_container or re.fullmatch(marked, last) is not None)


def _words(path: str, containers: str) -> list[str]:
    words = [word.strip("_") for word in path.lower().split(".")]
    return [word for word in words if not re.fullmatch(containers, word)] or [""]
