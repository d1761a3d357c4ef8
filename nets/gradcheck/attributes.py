"""Finding a hand-written layer's parameters, and the gradients that belong to them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from types import ModuleType
from typing import Any, TypeAlias

import numpy as np

DEPTH = 6  # Enough for model.layers[0].W.value, and it ends any cycle.


@dataclass(frozen=True)
class Slot:
    """A place that holds an array or a float: an attribute, or an entry of a dict or list."""

    holder: Any
    key: Any
    value: Any


Slots: TypeAlias = dict[str, Slot]  # By path, such as fc1.W.


@dataclass(frozen=True)
class Parameter:
    homes: list[Slot]  # There are several if weights are tied, or also kept in a list.
    gradients: list[str]  # The paths of its gradient; none if we found none.


def slots(thing: Any, path: str = "", depth: int = DEPTH) -> Iterator[tuple[str, Slot]]:
    holder = thing if isinstance(thing, dict | list) else getattr(thing, "__dict__", {})
    if depth == 0 or isinstance(thing, type | ModuleType):
        return
    for key, value in enumerate(holder) if isinstance(holder, list) else holder.items():
        name = f"{path}.{key}" if path else str(key)
        if isinstance(value, np.ndarray | np.floating):
            if value.dtype.kind == "f":
                yield name, Slot(holder, key, value)
        elif isinstance(value, float) and not isinstance(holder, list):  # Not a list of losses.
            yield name, Slot(holder, key, value)
        else:
            yield from slots(value, name, depth - 1)


def parameters(before: Slots, after: Slots, unnamed: Slots) -> dict[str, Parameter]:
    """What a forward and a backward pass leave in place, apart from gradients and settings."""
    aliases: dict[object, list[str]] = {}
    for path, slot in before.items():
        stays = path in after and after[path].value is slot.value
        if stays and not any(is_gradient_of(path, other) for other in after):
            is_array = isinstance(slot.value, np.ndarray)
            aliases.setdefault(id(slot.value) if is_array else path, []).append(path)

    found = {}
    sizes = [np.size(after[paths[0]].value) for paths in aliases.values()]
    for paths, size in zip(aliases.values(), sizes, strict=True):
        gradients = [other for other in after for path in paths if is_gradient_of(other, path)]
        # In `return dx, dW, db` only the sizes tell which is which.
        alike = [path for path, slot in unnamed.items() if np.size(slot.value) == size]
        if not gradients and len(alike) == sizes.count(size) == 1:
            gradients = alike
        if gradients or isinstance(after[paths[0]].value, np.ndarray):
            name = paths[0].removeprefix("params.")
            found[name] = Parameter([after[path] for path in paths], gradients)
    return found


def is_gradient_of(gradient: str, parameter: str) -> bool:
    """Whether the first path is dW, grad_W, W_grad, W_bar, grads.W or W.grad for the second, W."""
    *owner, name = _words(parameter, "params?|parameters|data|value")
    *holder, last = _words(gradient, "grads?|gradients?")
    if owner != holder:
        return False
    if last == name:
        return "grad" in gradient.lower() and "grad" not in parameter.lower()
    stem = re.escape(name)
    marked = rf"(d|dl_?d|g|grad|gradient|nabla)_?{stem}|{stem}_?(grads?|gradient|bar)"
    return re.fullmatch(marked, last) is not None


def _words(path: str, containers: str) -> list[str]:
    words = [word.strip("_") for word in path.lower().split(".")]
    return [word for word in words if not re.fullmatch(containers, word)] or [""]
