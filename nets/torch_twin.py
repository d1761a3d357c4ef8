"""The same networks and losses in torch, where autograd takes the place of our backward rules.

Importing this without torch raises an InputError that says how to install it.
"""

from functools import partial
from itertools import pairwise

import numpy as np

from calc.errors import InputError
from nets.layers import Array
from nets.losses import MSE, GaussianNLL, LogisticNLL, Loss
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

    def __init__(self, stack: Network, loss: Loss, optimiser: str, rows: int) -> None:
        gradient = stack.with_theta(np.zeros_like(stack.theta))
        theta = torch.from_numpy(stack.theta)
        theta.grad = torch.from_numpy(gradient.theta)
        self.loss = loss
        self.optimiser = OPTIMISERS[optimiser]([theta], fused=True)
        self.twins = [module(stack.with_theta(member)) for member in stack.theta]
        self.weights = [weight for twin in self.twins for weight in twin.parameters()]
        for weight, view in zip(self.weights, _views(stack), strict=True):
            weight.data = view
        self.bars = _views(gradient)

    def step(self, x: Array, y: Array, rate: float) -> Array:
        with torch.enable_grad():
            outputs = [twin(torch.from_numpy(x[k].T)) for k, twin in enumerate(self.twins)]
            losses = list(map(partial(mean_loss, self.loss), outputs, torch.from_numpy(y)))
        for bar, gradient in zip(self.bars, torch.autograd.grad(losses, self.weights), strict=True):
            bar.copy_(gradient)
        self.optimiser.param_groups[0]["lr"] = rate
        self.optimiser.step()
        return torch.stack(outputs).detach().numpy().mT


def _views(stack: Network) -> list[torch.Tensor]:
    """Each network's W1, b1, W2, ..., as tensors that share the stack's memory."""
    members = [stack.with_theta(theta) for theta in stack.theta]
    return [torch.from_numpy(view) for member in members for view in member.parameters.values()]
