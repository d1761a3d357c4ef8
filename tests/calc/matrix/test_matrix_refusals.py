import re

import pytest

from calc.errors import InputError
from calc.matrix.shapes import read_shapes
from chalkgrad import derive

SHAPES = {"X": "N,d", "W": "h,d", "A": "d,d", "B": "d,d", "u": "d", "v": "d", "y": "N", "c": "N,1"}


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        ("X @ W", "X is N×d and W is h×d.*Should W be transposed"),
        ("X + y", "give it the shape N,1"),
        ("X / sum(X, axis=1)", "keepdims=True"),
        ("mean((X u - c)^2)", "NumPy would pair every entry with every other, giving N×N"),
        ("A * B", "ambiguous.*both products fit"),
        ("W * u", "ambiguous.*both products fit"),
        ("u v", "ambiguous.*both vectors"),
        ("u × v", "ambiguous.*both vectors"),
        ("Z = X @ W; L = sum(X)", "in Z = X @ W, shape mismatch"),
        ("u @ v.T", "ambiguous.*dot product"),
        ("A^2", "ambiguous for a square matrix"),
        ("sum(A^2 u)", "ambiguous for a square matrix"),
        ("cross_entropy(sigmoid(u), v)", "binary_cross_entropy"),
        ("sum(A^{-1})", "matrix inverse"),
        (r"\|W\|_2^2", "operator norm"),
        (r"\sum (X u - y)^2", r"how far \\sum reaches"),
        ("softmax(W X^T)", "examples may be columns"),
        ("cross_entropy(softmax(u), v)", "takes logits"),
        ("cross_entropy(u, A v)", "logits first"),
        ("u' A u", r"write u\^T"),
        ("X @ Q", "Q is a number. Give its --shape"),
        ("sum(X, axis=2)", "no axis 2"),
        ("sum(X, axes=0)", "no use for axes"),
        ("X.reshape(-1)", "only add or drop axes of length 1"),
        ("sum(X)/0", "divides by zero"),
        ("sum(X) * 9^9^9", "limit"),
    ],
)
def test_what_is_unclear_or_does_not_fit_is_refused(formula, cause):
    used = {name: SHAPES[name] for name in re.findall(r"\b[A-Za-z]\b", formula) if name in SHAPES}
    with pytest.raises(InputError, match=cause):
        derive(formula, shape=used)


def test_a_mismatch_names_its_line():
    program = "Z = X @ W.T\nH = relu(Z)\nout = H @ W.T\nL = sum(out)"
    with pytest.raises(InputError, match=r"Line 3, column 9: in out = H @ W\.T, shape mismatch"):
        derive(program, shape="X=N,d W=h,d")


def test_in_code_a_star_is_entrywise_and_never_a_matrix_product():
    assert derive("np.sum(A * B)", shape="A=d,d B=d,d").data()["gradient"]["A"] == "B"
    with pytest.raises(InputError, match="shape mismatch"):
        derive("np.sum(X * W)", shape="X=N,d W=d,h")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"at": "x=1"}, "--at does not apply with --shape"),
        ({"mode": "forward"}, "--mode forward does not apply"),
        ({"order": 2}, "--order 2 does not apply"),
        ({"tangent": "X=1"}, "--tangent does not apply"),
        ({"emit": "jax"}, "--emit must be"),
        ({"wrt": "Z"}, "Z is not one of the inputs"),
        ({"wrt": "y"}, "y holds class numbers"),
        ({"of": "Z,L"}, "--of takes one"),
        ({"shape": "X=N,K y=N Q=3"}, "Q, which is not in the formula"),
        ({"shape": "X=N,K y=N Z=K,N"}, "the formula is N×K, but --shape says K×N"),
    ],
)
def test_options_that_cannot_apply(options, cause):
    with pytest.raises(InputError, match=cause):
        derive("Z = 2X; L = cross_entropy(Z, y)", **{"shape": "X=N,K y=N"} | options)


@pytest.mark.parametrize(
    "given",
    [
        ["X=N,d", "b=10"],
        "X=N,d,b=10",
        "X = (N, d); b = (10,)",
        "X=N×d b=[10]",
        "X=Nxd b=10",
        {"X": ("N", "d"), "b": 10},
    ],
)
def test_shapes_as_people_write_them(given):
    assert read_shapes(given) == {"X": ("N", "d"), "b": ("10",)}


@pytest.mark.parametrize("given", ["X", "X=0,2", "X=d+1", "X=B,N,d", "2=N", "X=N X=d", 5])
def test_bad_shapes(given):
    with pytest.raises(InputError, match="--shape"):
        read_shapes(given)
