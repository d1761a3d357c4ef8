"""A fitted model as a torch module."""

from nets.torch_twin import log_variance, module  # isort: skip  (It explains a missing torch.)

import torch
from torch import nn

from nets.regression.model import LEAST_VARIANCE, Model


class Regressor(nn.Module):
    """From inputs (N, inputs) to the mean (N,) and standard deviation (N,), in the data's units."""

    x_centre: torch.Tensor
    x_scale: torch.Tensor
    lines: torch.Tensor
    noise: torch.Tensor

    def __init__(self, model: Model) -> None:
        super().__init__()
        self.networks = nn.ModuleList(
            map(module, model.networks.members() if model.networks else [])
        )
        self.register_buffer("x_centre", torch.tensor(model.x_scaling.centre))
        self.register_buffer("x_scale", torch.tensor(model.x_scaling.scale))
        self.register_buffer("lines", torch.tensor(model.lines))
        self.register_buffer("noise", torch.tensor(model.noise))
        self.y_centre, self.y_scale = float(model.y_scaling.centre), float(model.y_scaling.scale)
        self.unit, self.limit = model.unit, model.limit
        self.double()

    def forward(self, x: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        x = (x - self.x_centre) / self.x_scale
        means, noise = self.lines[:, :-1] @ x.T + self.lines[:, -1:], self.noise
        if self.networks:
            output = torch.stack([network(x) for network in self.networks])
            means = means + self.unit * output[..., 0]
            noise = noise * torch.exp(log_variance(output, self.limit))
        variance = noise.mean(0) + means.var(0, correction=0) + LEAST_VARIANCE
        return means.mean(0) * self.y_scale + self.y_centre, variance.sqrt() * self.y_scale
