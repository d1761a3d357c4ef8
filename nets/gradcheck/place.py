"""Where the fault lies. Backpropagation spoils every gradient upstream of it, and no other."""

import re
from collections.abc import Mapping
from dataclasses import replace

from nets.gradcheck.problem import Arrays, Layers
from nets.gradcheck.results import Place, Verdict

# These are faults in how one gradient is handed over. They say nothing of the backward pass.
NOT_PROPAGATED = ("shape", "transposed", "unsummed", "missing", "accumulates", "random", "unused")


def layers_by_name(params: Arrays) -> Layers:
    """W1, b1, W2, b2 or fc1.weight, fc1.bias, ... give the order away; x1, x2 do not."""
    layers: dict[int, list[str]] = {}
    for name in params:
        numbers = re.findall(r"\d+", name)
        if len(numbers) != 1 or not re.search(r"^[wb]_?\d|weight|bias|[._][wb]$", name, re.I):
            return {}
        layers.setdefault(int(numbers[0]), []).append(name)
    if not any(w.ndim > 1 for w in params.values()):
        return {}
    return {f"layer {number}": layers[number] for number in sorted(layers)}


def locate(order: Layers, verdicts: Mapping[str, Verdict]) -> Place | None:
    """The place that explains all verdicts: right from the loss down to it, and wrong beyond."""
    titles, layers = list(order), list(order.values())

    def is_right(name: str) -> bool:
        return verdicts[name].status == "ok" and verdicts[name].error is not None

    def is_spoilt(name: str) -> bool:
        verdict = verdicts[name]
        return verdict.status == "wrong" and not (
            verdict.cause and verdict.cause.kind in NOT_PROPAGATED
        )

    def label(index: int) -> str:
        return f"{titles[index]} ({', '.join(layers[index])})"

    for cut in range(1, len(layers)):
        before, after = (
            [name for layer in part for name in layer] for part in (layers[:cut], layers[cut:])
        )
        if all(map(is_spoilt, before)) and all(map(is_right, after)):
            text = (
                f"The fault lies between {label(cut)}, which is right, and {label(cut - 1)}, which "
                "is not. Look at the gradient that the one passes back, at the derivative of the "
                "activation between them (a ReLU's mask, say), and at how the other uses it."
            )
            return Place(text, layers[cut], layers[cut - 1])
    if len(layers) > 1 and all(is_spoilt(name) for layer in layers for name in layer):
        text = (
            f"Every gradient is wrong, so look first between the loss and {label(len(layers) - 1)}."
        )
        return Place(text, (), layers[-1])
    return None


def without_symptoms(verdicts: Mapping[str, Verdict], place: Place | None) -> Mapping[str, Verdict]:
    """A missing mask spares the units that are always on. "Only some entries" is not its cause."""
    if place is None or not place.right or len(place.wrong) == 1:
        return verdicts
    return {
        name: replace(found, cause=None) if found.cause and found.cause.kind == "entries" else found
        for name, found in verdicts.items()
    }
