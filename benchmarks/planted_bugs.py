"""Backpropagation as a student writes it, with the mistakes that students make."""

from dataclasses import dataclass, replace

import numpy as np

PLACE = "place"  # The right diagnosis is "between layers 2 and 1".
BUGS = {
    "sign of dW1": "sign",
    "y - p": "sign",
    "sum for mean": "factor",
    "mean taken twice in db1": "factor",
    "dW2 too large by 1%": "factor",
    "dW1 transposed": "transposed",
    "reshape for transpose": "transposed",
    "db1 keeps its axis": "shape",
    "db1 not summed": "unsummed",
    "db2 never filled": "zero",
    "db1 left out": "missing",
    "gradients not reset": "accumulates",
    "last unit skipped": "entries",
    "one entry off by 1%": "entries",
    "0/0 in dW2": "nonfinite",
    "fresh dropout": "random",
    "activation's derivative missing": PLACE,
    "derivative taken at the wrong value": PLACE,
    "W2 missing on the way back": PLACE,
    "dW2 from the pre-activation": None,  # No simple repair fits: caught, with no cause.
}


@dataclass
class Student:
    """A network 2 → width → 1 on a batch. Rows of zeros with zero biases put it on a kink."""

    seed: int
    width: int = 10
    rows: int = 32
    activation: str = "relu"
    precision: str = "float64"  # Or float32; or "float32 inside", which casts what it is given.
    scale: float = 1.0
    kink: bool = False
    bug: str = ""

    def __post_init__(self):
        self.rng = rng = np.random.default_rng(self.seed)
        self.dtype = np.dtype(self.precision.split()[0])
        shapes = {"W1": (self.width, 2), "b1": (self.width,), "W2": (1, self.width), "b2": (1,)}
        self.params = {k: rng.uniform(-1, 1, s).astype(self.dtype) for k, s in shapes.items()}
        self.x = rng.standard_normal((self.rows, 2)).astype(self.dtype)
        self.y = rng.integers(0, 2, (self.rows, 1)).astype(self.dtype)
        if self.kink:
            self.x[::4] = self.params["b1"][::2] = self.params["W1"][2] = 0
        self.totals = dict.fromkeys(shapes, 0)

    def forward(self, p):
        if self.precision == "float32 inside":
            p = {name: w.astype(np.float32) for name, w in p.items()}
        z = self.x @ p["W1"].T + p["b1"]
        h = np.maximum(z, 0) if self.activation == "relu" else np.tanh(z)
        if self.bug == "fresh dropout":
            h = h * (self.rng.random(h.shape) < 0.8)
        return p, z, h, h @ p["W2"].T + p["b2"]

    def loss(self, p):
        a = self.forward(p)[-1]
        return self.scale * np.mean(np.logaddexp(0, a) - self.y * a)

    def grad(self, p):
        p, z, h, a = self.forward(p)
        da = self.scale * (1 / (1 + np.exp(-a)) - self.y) / self.rows
        da = da * {"y - p": -1, "sum for mean": self.rows}.get(self.bug, 1)
        dh = da if self.bug == "W2 missing on the way back" else da @ p["W2"]
        dz = dh * self.slope(z, h)
        g = {"W1": dz.T @ self.x, "b1": dz.sum(0), "W2": da.T @ h, "b2": da.sum(0)}
        if self.bug == "gradients not reset":
            g = self.totals = {name: self.totals[name] + g[name] for name in g}
        mistakes = {
            "sign of dW1": lambda: {"W1": -g["W1"]},
            "mean taken twice in db1": lambda: {"b1": dz.mean(0)},
            "dW2 too large by 1%": lambda: {"W2": 1.01 * g["W2"]},
            "dW1 transposed": lambda: {"W1": self.x.T @ dz},
            "reshape for transpose": lambda: {"W1": (self.x.T @ dz).reshape(-1, 2)},
            "db1 keeps its axis": lambda: {"b1": dz.sum(0, keepdims=True)},
            "db1 not summed": lambda: {"b1": dz},
            "db2 never filled": lambda: {"b2": np.zeros(1)},
            "db1 left out": lambda: {"b1": None},
            "last unit skipped": lambda: {"W2": g["W2"] * (np.arange(self.width) < self.width - 1)},
            "one entry off by 1%": lambda: {"W1": g["W1"] * (1 + 0.01 * _is_largest(g["W1"]))},
            "0/0 in dW2": lambda: {"W2": g["W2"] * np.arange(self.width) / np.arange(self.width)},
            "dW2 from the pre-activation": lambda: {"W2": da.T @ z},
        }
        return g | mistakes.get(self.bug, dict)()

    def slope(self, z, h):
        relu = self.activation == "relu"
        if self.bug == "activation's derivative missing":
            return np.ones_like(z)
        if self.bug == "derivative taken at the wrong value":
            return z < 0 if relu else 1 - np.tanh(h) ** 2
        return z > 0 if relu else 1 - h**2

    def shows_bug(self):
        """A bug does not always change the gradient: the unit that is skipped may be dead."""
        buggy, right = replace(self), replace(self, bug="").grad(self.params)
        buggy.grad(self.params)
        return any(
            np.shape(g) != right[name].shape
            or not np.linalg.norm(g - right[name]) <= 1e-4 * np.linalg.norm(right[name])
            for name, g in buggy.grad(self.params).items()
        )


def _is_largest(array):
    return np.abs(array) == np.abs(array).max()


def is_true(cause, claimed, right):
    """Whether a cause that is named for a gradient of the right shape is a fact about it."""

    def same(a, b):
        return np.linalg.norm(a.ravel() - b.ravel()) <= 1e-4 * np.linalg.norm(b)

    if cause.kind in ("sign", "factor"):
        return same(claimed, cause.factor * right)
    if cause.kind == "entries":
        return (np.isclose(claimed, right, rtol=1e-3, atol=0) & (right != 0)).any()
    if cause.kind == "transposed":
        return same(claimed, right.T)
    return {"zero": not claimed.any(), "unused": not right.any()}.get(cause.kind, False)
