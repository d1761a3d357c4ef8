"""Hand-written layers in the conventions of several courses, and torch code."""

import numpy as np
import pytest

from chalkgrad import InputError, gradcheck

RNG = np.random.default_rng(0)
X = RNG.standard_normal((6, 3))


class Linear:
    def __init__(self, inputs=3, units=3):
        self.W, self.b = RNG.standard_normal((inputs, units)), RNG.standard_normal(units)

    def forward(self, x):
        self.x = x
        return x @ self.W + self.b

    def backward(self, dz):
        self.dW, self.db, self.dx = self.x.T @ dz, dz.sum(0), dz @ self.W.T
        return self.dx


class WithDicts(Linear):
    def __init__(self):
        super().__init__()
        self.params = {"W": self.W, "b": self.b}

    def backward(self, dz):
        self.grads = {"W": self.x.T @ dz, "b": dz.sum(0)}
        return dz @ self.W.T


class WithCache(Linear):
    def forward(self, x):
        return x @ self.W + self.b, x

    def backward(self, dz, cache):
        return dz @ self.W.T, cache.T @ dz, dz.sum(0)


class Stateless(Linear):
    def backward(self, x, grad_output):
        self.grad_W, self.b_grad = x.T @ grad_output, grad_output.sum(0)
        return grad_output @ self.W.T


class Storing(Linear):
    def forward(self, inputs):
        self.output = super().forward(inputs)

    def backward(self, dvalues):
        self.dinputs = super().backward(dvalues)


class ReturningNames(Linear):
    def backward(self, dz):
        return {"dx": dz @ self.W.T, "W": self.x.T @ dz, "b": dz.sum(0)}


class Adding(Linear):
    def __init__(self):
        super().__init__()
        self.dW, self.db = np.zeros((3, 3)), np.zeros(3)

    def backward(self, dz):
        self.dW += self.x.T @ dz
        self.db += dz.sum(0)
        return dz @ self.W.T


class Zeroing(Adding):
    def zero_grad(self):
        self.dW[:], self.db[:] = 0, 0


class ReLU:
    def forward(self, x):
        self.mask = x > 0
        x *= self.mask
        return x

    def backward(self, bar):
        bar *= self.mask
        return bar


class Unmasked(ReLU):
    def backward(self, bar):
        return bar


class NLL:
    def forward(self, a, y):
        self.a, self.y = a, y
        return np.mean(np.logaddexp(0, a) - y * a)

    def backward(self):
        return (1 / (1 + np.exp(-self.a)) - self.y) / self.a.size


def statuses(report):
    return {name: verdict.status for name, verdict in report.result.parameters.items()}


@pytest.mark.parametrize(
    "style", [Linear, WithDicts, WithCache, Stateless, Storing, ReturningNames, Zeroing]
)
def test_each_style_of_layer_passes_and_is_left_unchanged(style):
    layer = style()
    layer.forward(X)
    W = layer.W
    before = W.copy()
    assert statuses(gradcheck(layer, X)) == {"input": "ok", "W": "ok", "b": "ok"}
    assert layer.W is W
    assert np.array_equal(W, before)


def test_a_layer_that_never_resets_piles_up():
    assert gradcheck(Adding(), X).result.parameters["W"].cause.kind == "accumulates"


def test_a_float_is_a_parameter_if_it_has_a_gradient():
    class Scale:
        def __init__(self):
            self.a = self.shift = 0.5

        def forward(self, x):
            self.x = x
            return self.a * x + self.shift

        def backward(self, bar):
            self.da = np.sum(bar * self.x)
            return self.a * bar

    assert statuses(gradcheck(Scale(), X)) == {"input": "ok", "a": "ok"}


def test_a_square_matrix_that_is_transposed():
    class Transposed(Linear):
        def backward(self, dz):
            self.dW, self.db = dz.T @ self.x, dz.sum(0)
            return dz @ self.W.T

    report = gradcheck(Transposed(), X)
    assert report.result.named("wrong") == ["W"]
    assert report.result.parameters["W"].cause.kind == "transposed"


def test_a_missing_mask_is_placed_between_its_neighbours():
    assert gradcheck([Linear(), ReLU(), Linear()], X).ok
    place = gradcheck([Linear(), Unmasked(), Linear()], X).result.place
    assert (place.right, place.wrong) == (["layer3.W", "layer3.b"], ["layer1.W", "layer1.b"])


def test_a_network_object_with_layers_inside():
    class Net:
        def __init__(self):
            self.fc1, self.act, self.fc2 = Linear(), Unmasked(), Linear()

        def forward(self, x):
            return self.fc2.forward(self.act.forward(self.fc1.forward(x)))

        def backward(self, bar):
            self.fc1.backward(self.act.backward(self.fc2.backward(bar)))

    result = gradcheck(Net(), X).result
    assert (result.place.right, result.unchecked) == (["fc2.W", "fc2.b"], ["input"])


def test_labels_and_arrays_without_a_gradient_are_listed_as_not_checked():
    layer = NLL()
    layer.weights = np.ones(3)
    report = gradcheck(layer, (X, X > 0))
    assert statuses(report) == {"input1": "ok"}
    assert report.result.unchecked == ["input2", "weights"]
    assert "Not checked" in report.render()


def test_a_backward_that_returns_nothing_is_not_passed():
    class Forgetful(ReLU):
        def backward(self, bar):
            pass

    with pytest.raises(InputError, match="no gradient"):
        gradcheck(Forgetful(), X)
    with pytest.raises(InputError, match=r"Forgetful\.backward returned None"):
        gradcheck([Linear(), Forgetful()], X)


def test_a_layer_that_fails_names_its_line():
    with pytest.raises(InputError, match=r"test_layers.py, line \d+: Linear.forward raised Val"):
        gradcheck(Linear(4, 2), X)


@pytest.fixture
def torch():
    torch = pytest.importorskip("torch")
    torch.manual_seed(0)
    return torch


def relu_function(torch, masked):
    class Function(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            ctx.save_for_backward(x)
            return x.clamp(min=0)

        @staticmethod
        def backward(ctx, bar):
            return bar * (ctx.saved_tensors[0] > 0) if masked else bar

    return Function


def test_a_float32_module_with_dropout_and_batch_norm(torch):
    nn = torch.nn
    module = nn.Sequential(nn.Linear(3, 4), nn.BatchNorm1d(4), nn.ReLU(inplace=True), nn.Dropout())
    before = {name: tensor.clone() for name, tensor in module.state_dict().items()}
    assert set(statuses(gradcheck(module, X)).values()) == {"ok"}
    assert all(torch.equal(tensor, before[name]) for name, tensor in module.state_dict().items())
    assert module[0].weight.grad is None


def test_an_autograd_function(torch):
    x = torch.tensor([-1.0, 0.0, 2.0])
    assert statuses(gradcheck(relu_function(torch, True), x)) == {"input": "ok"}
    assert not gradcheck(relu_function(torch, False).apply, x).ok


def test_the_callers_grad_mode_does_not_matter(torch):
    module = torch.nn.Linear(3, 2)
    for mode in (torch.no_grad, torch.inference_mode):
        with mode():
            assert gradcheck(module, X).result.named("ok") == ["input", "weight", "bias"]


def test_a_label_needs_no_gradient(torch):
    result = gradcheck(lambda a, y: (a - y.detach()) ** 2, (torch.ones(2), torch.zeros(2))).result
    assert (result.named("ok"), result.unchecked) == (["input1"], ["input2"])


def test_a_fault_inside_a_sequential_is_placed(torch):
    class Activation(torch.nn.Module):
        forward = staticmethod(relu_function(torch, False).apply)

    module = torch.nn.Sequential(torch.nn.Linear(3, 4), Activation(), torch.nn.Linear(4, 1))
    assert gradcheck(module, X).result.place.wrong == ["0.weight", "0.bias"]


def test_integer_inputs_are_held_fixed(torch):
    report = gradcheck(torch.nn.Embedding(4, 2), torch.tensor([0, 3, 3]))
    assert statuses(report) == {"weight": "ok"}


def test_functions_of_tensors_get_tensors(torch):
    def grad(p):
        p["w"].sin().sum().backward()
        return {"w": p["w"].grad}

    w = torch.tensor([0.5, 1.0], requires_grad=True)
    assert statuses(gradcheck(lambda p: p["w"].sin().sum(), grad, {"w": w})) == {"w": "ok"}
    assert w.grad is None
