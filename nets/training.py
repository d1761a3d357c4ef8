"""The trainer: one loop, with early stopping and ensembles, around either engine's step."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from calc.errors import InputError
from nets.layers import Array
from nets.losses import Loss
from nets.network import Backprop, Network
from nets.optimisers import OPTIMISERS
from nets.threads import Progress, one_blas_thread, quiet

STEPS_PER_STRETCH = 100


@dataclass(frozen=True)
class Recipe:
    optimiser: str  # "gd" or "adam"
    rate: float
    epochs: int
    batch: int | None = None  # Rows in a step; None for all of them.
    # Early stopping: keep the weights with the least held-out loss, and give up this many epochs
    # after it. With None, train to the end and keep the last weights.
    patience: int | None = None


@dataclass(frozen=True, eq=False)
class Run:
    """A trained network. Entry e of a curve is the mean loss after e epochs, from e = 0."""

    network: Network
    epoch: int  # The one whose weights `network` has.
    train_loss: Array
    held_out_loss: Array | None
    diverged_at: int | None  # The epoch at which the training loss stopped being a number.


class Engine(Protocol):
    def step(self, x: Array, y: Array, rate: float) -> Array:
        """Update the stack's weights in place on one batch. Returns the outputs before that."""


class NumpyEngine:
    """Steps by our own backpropagation."""

    def __init__(self, stack: Network, loss: Loss, optimiser: str, rows: int) -> None:
        self.loss = loss
        self.backprop = Backprop(stack, rows)
        self.optimiser = OPTIMISERS[optimiser](stack.theta)

    def step(self, x: Array, y: Array, rate: float) -> Array:
        output = self.backprop.forward(x)
        self.optimiser.step(self.backprop.backward(self.loss, y), rate)
        return output


def engine_of(backend: str) -> Callable[[Network, Loss, str, int], Engine]:
    """The engine of that name. It is an InputError if there is none, or if torch is missing."""
    if backend == "numpy":
        return NumpyEngine
    if backend == "torch":
        from nets.torch_twin import TorchEngine

        return TorchEngine
    raise InputError(f"There is no backend {backend!r}. Choose numpy or torch.")


def train(
    network: Network,
    loss: Loss,
    x: Array,
    y: Array,
    recipe: Recipe,
    *,
    held_out: tuple[Array, Array] | None = None,
    backend: str = "numpy",
    seed: int = 0,
    progress: Progress = quiet,
) -> Run:
    """Train a copy of `network`, in its own precision, on x (N, inputs) and y (N,)."""
    stack = network.with_theta(network.theta[None])
    if held_out is not None:
        held_out = held_out[0][None], held_out[1][None]
    return train_ensemble(
        stack, loss, x[None], y[None], recipe,
        held_out=held_out, backend=backend, seed=seed, progress=progress,
    )[0]  # fmt: skip


def train_ensemble(
    stack: Network,
    loss: Loss,
    x: Array,
    y: Array,
    recipe: Recipe,
    *,
    held_out: tuple[Array, Array] | None = None,
    backend: str = "numpy",
    seed: int = 0,
    progress: Progress = quiet,
) -> list[Run]:
    """Train a stack of M networks at once, each on its own x (M, N, inputs) and y (M, N).

    Training runs in stretches of epochs. While one is under way, a second thread scores the
    weights that the one before went through.
    """
    stack = stack.with_theta(stack.theta.copy())
    batches = _Batches(x, y, recipe.batch, stack.theta.dtype, seed)
    engine = engine_of(backend)(stack, loss, recipe.optimiser, batches.size)
    record = _Record(stack, loss, held_out, recipe.patience)
    stretch = max(1, STEPS_PER_STRETCH // batches.count)
    with one_blas_thread(), ThreadPoolExecutor(1) as scorer, np.errstate(all="ignore"):
        scored = None
        for start in range(0, recipe.epochs + 1, stretch):
            thetas, outputs, targets = [], [], []
            for _ in range(min(stretch, recipe.epochs + 1 - start)):
                thetas.append(stack.theta.copy())
                for x_batch, y_batch in batches:
                    outputs.append(engine.step(x_batch, y_batch, recipe.rate).copy())
                    targets.append(y_batch)
            if scored is not None and scored.result():
                break
            scored = scorer.submit(record.add, thetas, outputs, targets)
            progress((start + len(thetas)) / (recipe.epochs + 1))
        assert scored is not None
        scored.result()
    progress(1.0)
    return record.runs()


class _Batches:
    """The batches of an epoch, as x (M, inputs, size) and y (M, size)."""

    def __init__(self, x: Array, y: Array, size: int | None, dtype: np.dtype, seed: int) -> None:
        self.x, self.y = np.ascontiguousarray(x.mT, dtype), np.array(y, dtype)
        rows = y.shape[-1]
        self.count = -(-rows // (size or rows))
        self.size = rows // self.count
        self.rng = np.random.default_rng(seed)

    def __iter__(self) -> Iterator[tuple[Array, Array]]:
        if self.count == 1:
            yield self.x, self.y
            return
        order = self.rng.permutation(self.y.shape[-1])[: self.count * self.size]
        for rows in order.reshape(self.count, self.size):
            yield self.x.take(rows, -1), self.y.take(rows, -1)


class _Record:
    """The loss curves so far, and the weights that each network of the stack will keep."""

    def __init__(
        self,
        stack: Network,
        loss: Loss,
        held_out: tuple[Array, Array] | None,
        patience: int | None,
    ) -> None:
        self.loss, self.patience = loss, patience
        self.held_out = held_out and tuple(np.array(a, stack.theta.dtype) for a in held_out)
        self.kept = stack.with_theta(stack.theta.copy())
        members = len(stack.theta)
        self.kept_epoch = np.zeros(members, int)
        self.least = np.full(members, np.inf)
        self.alive = np.ones(members, bool)
        self.epochs = 0
        self.train_loss: list[Array] = []
        self.held_out_loss: list[Array] = []

    @np.errstate(all="ignore")
    def add(
        self, thetas: Sequence[Array], outputs: Sequence[Array], targets: Sequence[Array]
    ) -> bool:
        """Score a stretch of epochs. Returns whether every network has finished."""
        by_step = self.loss.forward(np.array(outputs), np.array(targets)).mean(-1)
        train_loss = by_step.reshape(len(thetas), -1, by_step.shape[-1]).mean(1)
        self.train_loss.append(train_loss)
        alive = self.alive & np.logical_and.accumulate(np.isfinite(train_loss))
        epochs = self.epochs + np.arange(len(thetas))
        score = -epochs[:, None]  # Without early stopping, the latest weights are the best.
        if self.held_out:
            x, y = self.held_out
            output = self.kept.with_theta(np.array(thetas))(x).mT
            self.held_out_loss.append(self.loss.forward(output, y).mean(-1))
            if self.patience is not None:
                score = self.held_out_loss[-1]
        score = np.where(alive & np.isfinite(score), score, np.inf)
        for member, best in enumerate(score.argmin(0)):
            if score[best, member] < self.least[member]:
                self.least[member], self.kept_epoch[member] = score[best, member], epochs[best]
                self.kept.theta[member] = thetas[best][member]
        self.alive, self.epochs = alive[-1], self.epochs + len(thetas)
        hopeful = self.patience is None or epochs[-1] - self.kept_epoch < self.patience
        return not np.any(self.alive & hopeful)

    def runs(self) -> list[Run]:
        runs = []
        for member, curve in enumerate(np.concatenate(self.train_loss).T):
            end = None if self.alive[member] else int(np.isfinite(curve).argmin())
            held_out = np.concatenate(self.held_out_loss)[:end, member] if self.held_out else None
            network = self.kept.with_theta(self.kept.theta[member])
            runs.append(Run(network, int(self.kept_epoch[member]), curve[:end], held_out, end))
        return runs
