"""Hand-written layers with `forward` and `backward`, alone or in a list.

An output z is turned into the loss ⟨R, z⟩ for a fixed random R, so that R is what `backward` gets.
"""

import copy
import inspect
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from calc.errors import InputError
from nets.gradcheck.attributes import Slot, is_gradient_of, slots
from nets.gradcheck.functions import as_array, describe, from_functions, named_inputs
from nets.gradcheck.place import layers_by_name
from nets.gradcheck.problem import Arrays, Problem, output_weights, users_code
from nets.layers import Array


def is_layer(thing: object) -> bool:
    return hasattr(thing, "forward") and hasattr(thing, "backward")


def from_layers(layers: Sequence[Any], inputs: Any) -> Problem:
    """Check the gradients of the inputs and of the parameters, on a copy of the layers."""
    with users_code("Copying the layer"):
        chain = [
            Layer(layer, f"layer{number}." if len(layers) > 1 else "")
            for number, layer in enumerate(copy.deepcopy(list(layers)), 1)
        ]
    given = named_inputs(inputs)

    def forward(params: Arrays) -> tuple[Array, Array]:
        """The output, and its weights R in the loss."""
        values = [params[name] if name in params else copy.copy(x) for name, x in given.items()]
        for layer in chain:
            layer.set(params)
            values = [layer.forward(values)]
        weights = output_weights if chain[-1].takes_gradient else np.ones
        return values[0], weights(values[0].shape)

    def grad(params: Arrays) -> dict[str, Any]:
        returned: list[Any] = [forward(params)[1]]
        gradients: dict[str, Any] = {}
        for layer in reversed(chain):
            returned = layer.backward(returned[0])
            gradients |= layer.gradients()
            if returned[0] is None and layer is not chain[0]:
                raise InputError(f"{layer.title}.backward returned None, not its input's gradient.")
        return gradients | dict(zip(given, returned, strict=False))

    # One pass shows which arrays are parameters, and which inputs get a gradient (labels do not).
    found = grad({})
    checked = {name: x for name, x in given.items() if found.get(name) is not None}
    params = {name: value for layer in chain for name, value in layer.initial.items()}
    if not checked and not params:
        raise InputError("backward gave no gradient. It must return that of its input.")
    if len(chain) == 1:
        order = layers_by_name(params)
    else:
        order = {"the input": list(checked)} | {
            f"layer {number}": list(layer.initial) for number, layer in enumerate(chain, 1)
        }
    problem = from_functions(lambda p: np.vdot(*forward(p)), grad, checked | params)
    unchecked = [name for name in given if name not in checked]
    unchecked += [name for layer in chain for name in layer.unpaired]
    return replace(problem, layers={k: v for k, v in order.items() if v}, unchecked=unchecked)


class Layer:
    """One of the user's layers, whichever of the usual conventions it follows."""

    def __init__(self, layer: Any, prefix: str) -> None:
        self.layer, self.prefix, self.title = layer, prefix, type(layer).__name__
        self.before = dict(slots(layer))
        self.forward_names = _required(layer.forward)
        self.backward_names = _required(layer.backward)
        # A loss layer has backward(), or backward(a, y) with the arguments of forward.
        self.takes_gradient = len(self.backward_names) == 1 or any(
            name not in self.forward_names for name in self.backward_names
        )
        self.homes: dict[str, list[Slot]] = {}  # All the places that hold each parameter.
        self.sources: dict[str, list[str]] = {}  # The paths of its gradient.
        self.unpaired: list[str] = []
        self.is_explored = False

    @property
    def initial(self) -> Arrays:
        return {name: homes[0].value for name, homes in self.homes.items()}

    def set(self, params: Arrays) -> None:
        for name, homes in self.homes.items():
            for slot in homes:
                slot.holder[slot.key] = params[name]

    def forward(self, inputs: list[Any]) -> Array:
        self.inputs = dict(zip(self.forward_names, copy.deepcopy(inputs), strict=False))
        with users_code(f"{self.title}.forward"):
            result = self.layer.forward(*inputs)
        output, *self.cache = result if isinstance(result, tuple) else (result,)
        array = as_array(output)
        if array is None:
            raise InputError(f"{self.title}.forward gave {describe(output)}, not an array.")
        return array

    def backward(self, output_bar: Any) -> list[Any]:
        """What `backward` returns, as a list: the gradients of the inputs."""
        rest = [output_bar, *self.cache]
        by_name = self.inputs if len(self.backward_names) > 1 else {}
        arguments = [
            by_name[name] if name in by_name else rest.pop(0)
            for name in self.backward_names
            if name in by_name or rest
        ]
        with users_code(f"{self.title}.backward"):
            getattr(self.layer, "zero_grad", lambda: None)()
            result = self.layer.backward(*arguments)
        self.returned = list(result) if isinstance(result, tuple | list) else [result]
        return self.returned

    def gradients(self) -> dict[str, Any]:
        """The gradients that `backward` stored, or returned after those of the inputs."""
        now = dict(slots(self.layer))
        extras = self.returned[len(self.inputs) :]
        arrays = {path: slot.value for path, slot in now.items()}
        arrays |= {f"({index})": extra for index, extra in enumerate(extras)}
        if not self.is_explored:
            self._explore(now, extras)
        gradients = {}
        for name, paths in self.sources.items():
            # Tied weights have a gradient for each use, and an alias has the same one twice.
            parts = {id(arrays[path]): arrays[path] for path in paths if path in arrays}
            gradients[name] = sum(parts.values()) if parts else None
        return gradients

    def _explore(self, now: dict[str, Slot], extras: list[Any]) -> None:
        """A parameter is an array that a pass leaves in place, and that has a gradient."""
        self.is_explored = True
        aliases: dict[int, list[str]] = {}
        for path, slot in self.before.items():
            is_gradient = any(is_gradient_of(path, other) for other in now)
            if path in now and now[path].value is slot.value and not is_gradient:
                aliases.setdefault(id(slot.value), []).append(path)
        for paths in aliases.values():
            shape = now[paths[0]].value.shape
            stored = [other for other in now for path in paths if is_gradient_of(other, path)]
            returned = [f"({i})" for i, extra in enumerate(extras) if np.shape(extra) == shape]
            name = self.prefix + paths[0].removeprefix("params.")
            if stored or len(returned) == 1:
                self.homes[name] = [now[path] for path in paths]
                self.sources[name] = stored or returned
            else:
                self.unpaired.append(name)


def _required(method: Callable[..., Any]) -> list[str]:
    """The names of the arguments that have no default; the first counts in any case."""
    parameters = inspect.signature(method).parameters.values()
    return [p.name for i, p in enumerate(parameters) if i == 0 or p.default is p.empty]
