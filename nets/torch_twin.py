"""The same networks and losses in torch, where autograd takes the place of our backward rules.

Importing this without torch raises an InputError that says how to install it.
"""

from functools import partial
from itertools import pairwise

import numpy as np

from calc.errors import InputError
from nets.layers import Array
from nets.losses import MSE, GaussianNLL, LogisticNLL, Loss, ScaledNLL
from nets.network import Network

try:
    import torch
    from torch import nn
except ModuleNotFoundError:
    raise InputError(
        "This needs torch, which is not installed. Install it with: pip install torch. "
        "The default backend, numpy, works without it."
    ) from None

ACTIVATIONS = {"relu": nn.ReLU, "tanh": nn.Tanh, "sigmoid": nn.Sigmoid, "silu": nn.SiLU}
OPTIMISERS = {"gd": torch.optim.SGD, "adam": torch.optim.Adam}


def module(network: Network) -> nn.Sequential:
    """The network as a torch module, with a copy of its weights."""
    layers: list[nn.Module] = []
    for matrix, (inputs, units) in zip(network.matrices, pairwise(network.sizes), strict=True):
        # On the meta device nothing is drawn, so the user's torch seed is not disturbed.
        linear = nn.Linear(inputs, units, device="meta")
        linear.weight = nn.Parameter(torch.tensor(matrix[:, :-1]))
        linear.bias = nn.Parameter(torch.tensor(matrix[:, -1]))
        layers += [linear, ACTIVATIONS[network.activation]()]
    return nn.Sequential(*layers[:-1])


def mean_loss(loss: Loss, output: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    """The mean loss of outputs (N, outputs) on targets (N,)."""
    match loss:
        case MSE():
            return nn.functional.mse_loss(output[:, 0], y)
        case LogisticNLL():
            return -nn.functional.logsigmoid((2 * y - 1) * output[:, 0]).mean()
        case GaussianNLL():
            mean, s = output.unbind(1)
            return 0.5 * (s + (mean - y) ** 2 * torch.exp(-s)).mean()
        case ScaledNLL():
            s = log_variance(output, loss.LIMIT)
            weight = torch.exp(0.5 * s).detach()
            z2 = (output[:, 0] - y) ** 2 * torch.exp(-s)
            c = ((weight * z2).mean() + loss.TINY) / weight.mean()
            return 0.5 * (torch.log(c) + (weight * s).mean() / weight.mean() + 1)


def log_variance(output: torch.Tensor, limit: float | None) -> torch.Tensor:
    """The second of the outputs (N, outputs), squashed to within ±limit; without one, zeros."""
    if output.shape[-1] == 1:
        return torch.zeros_like(output[..., 0])
    return limit * torch.tanh(output[..., 1] / limit) if limit else output[..., 1]


def loss_and_gradients(
    network: Network, loss: Loss, x: Array, y: Array
) -> tuple[float, dict[str, Array]]:
    """What `Network.loss` and `Network.gradients` give, by autograd."""
    twin, dtype = module(network), network.theta.dtype
    with torch.enable_grad():
        value = mean_loss(loss, twin(torch.tensor(x.astype(dtype))), torch.tensor(y.astype(dtype)))
    gradients = torch.autograd.grad(value, list(twin.parameters()))
    named = zip(network.parameters, gradients, strict=True)
    return value.item(), {name: gradient.numpy() for name, gradient in named}


class TorchEngine:
    """Steps by autograd and torch.optim, on modules whose weights live in the stack's `theta`."""

    def __init__(self, stack: Network, loss: Loss, optimiser: str, rate: float, rows: int) -> None:
        self.gradient = np.zeros_like(stack.theta)
        theta = torch.from_numpy(stack.theta)
        theta.grad = torch.from_numpy(self.gradient)
        self.loss = loss
        self.optimiser = OPTIMISERS[optimiser]([theta], lr=rate, fused=True)
        self.twins = [module(member) for member in stack.members()]
        self.weights = [weight for twin in self.twins for weight in twin.parameters()]
        for weight, view in zip(self.weights, _views(stack), strict=True):
            weight.data = view
        self.bars = _views(stack.with_theta(self.gradient))

    def differentiate(self, x: Array, y: Array) -> Array:
        with torch.enable_grad():
            outputs = [twin(torch.from_numpy(x[k])) for k, twin in enumerate(self.twins)]
            losses = list(map(partial(mean_loss, self.loss), outputs, torch.from_numpy(y)))
        for bar, gradient in zip(self.bars, torch.autograd.grad(losses, self.weights), strict=True):
            bar.copy_(gradient)
        return torch.stack(outputs).detach().numpy().mT

    def update(self) -> None:
        self.optimiser.step()


def _views(stack: Network) -> list[torch.Tensor]:
    """Each network's W1, b1, W2, ..., as tensors that share the stack's memory."""
    return [torch.from_numpy(view) for net in stack.members() for view in net.parameters.values()]
