"""Expressions whose values are numbers, vectors or matrices.

They are SymPy expressions. Sums, products, powers and scalar functions act entry by entry and
broadcast as in NumPy, so SymPy's own algebra is valid for them. Whatever mixes entries is an
`Operation`, which SymPy treats as opaque.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import lru_cache
from itertools import zip_longest
from typing import TypeAlias

from sympy import Basic, Expr, Function, Mul, S, Symbol, preorder_traversal

Shape: TypeAlias = tuple[Expr, ...]  # (), (n,) or (rows, columns), of `Size` or 1.


class Size(Symbol):  # type: ignore[misc]
    """The length of an axis. Even 784 is a symbol, so that a check can make it small."""


class Array(Symbol):  # type: ignore[misc]
    """A named number, vector or matrix."""

    sizes: Shape

    def __new__(cls, name: str, sizes: Shape) -> Array:
        array: Array = Symbol.__xnew__(cls, name, real=True)
        array.sizes = sizes
        return array

    def _hashable_content(self) -> tuple[object, ...]:
        return (self.name, str(self.sizes))

    def __getnewargs_ex__(self) -> tuple[tuple[str, Shape], dict[str, bool]]:
        return (self.name, self.sizes), {}


class Operation(Function):  # type: ignore[misc]
    """An operation that is not entry by entry. `eval` brings it to a normal form."""

    is_real = True


class MatrixProduct(Operation):
    """a @ b. A vector is a row on the left, and a column on the right."""

    @classmethod
    def eval(cls, a: Expr, b: Expr) -> Expr | None:
        if isinstance(a, Spread) and shape(a) == (1, 1):
            return a.args[0] * b
        if isinstance(b, Spread) and shape(b) == (1, 1):
            return a * b.args[0]
        return _numbers_first(cls, a, b)


class Outer(Operation):
    """u vᵀ, for two vectors."""

    @classmethod
    def eval(cls, u: Expr, v: Expr) -> Expr | None:
        return _numbers_first(cls, u, v)


class Transposed(Operation):
    """Aᵀ, for a matrix."""

    @classmethod
    def eval(cls, a: Expr) -> Expr | None:
        match a:
            case Transposed(args=(inner,)):
                return inner
            case MatrixProduct(args=(left, right)):
                return MatrixProduct(cls(right), cls(left))
            case Outer(args=(u, v)):
                return Outer(v, u)
            case Spread(args=(number, rows, columns)) if not shape(number):
                return Spread(number, columns, rows)
        return _numbers_first(cls, a)


class Reshape(Operation):
    """Reshape(a, *shape) adds or drops axes of length 1: it makes a vector a row, say."""

    @classmethod
    def eval(cls, a: Expr, *sizes: Expr) -> Expr | None:
        if shape(a) == sizes:
            return a
        if isinstance(a, Reshape):
            return cls(a.args[0], *sizes)
        if not shape(a) or not sizes:
            return Spread(Total(a), *sizes)
        return _numbers_first(lambda rest: cls(rest, *sizes), a)


class Row(Reshape):
    """Row(v, 1, n) is vᵀ, for a vector. Its own transpose is a vector, and not an n×1 matrix."""


class Spread(Operation):
    """Spread(a, *shape) is a, repeated to fill that shape."""

    @classmethod
    def eval(cls, a: Expr, *sizes: Expr) -> Expr | None:
        if shape(a) == sizes:
            return a
        number, rest = _number_and_rest(a)
        return None if number == 1 else number * cls(rest, *sizes)


class Total(Operation):
    """Total(a) is the sum of all entries; Total(A, axis) sums a matrix along one axis."""

    @classmethod
    def eval(cls, a: Expr, *axis: Expr) -> Expr | None:
        if isinstance(a, Total) and not axis:
            return cls(a.args[0])
        if isinstance(a, Spread) and not shape(a.args[0]):
            number, *sizes = a.args
            count = sizes.pop(axis[0]) if axis else Mul(*sizes)
            return Spread(count * number, *(sizes if axis else ()))
        return _numbers_first(lambda rest: cls(rest, *axis), a) if shape(a) else a


class Softmax(Operation):
    """Softmax(z, axis) is exp(z), scaled to sum to 1 along the axis."""


class LogSoftmax(Operation):
    """LogSoftmax(z, axis) is z − log Σ exp(z), with the sum along the axis."""


class LogSumExp(Operation):
    """LogSumExp(z, axis) is log Σ exp(z) along the axis."""


class OneHot(Operation):
    """OneHot(y, K) has a row of K entries for each label in y: 1 at the label, and 0 elsewhere."""


@lru_cache(maxsize=4096)
def shape(term: Basic) -> Shape:
    match term:
        case Array():
            return term.sizes
        case MatrixProduct(args=(a, b)):
            return shape(a)[:-1] + shape(b)[1:]
        case Outer(args=(u, v)):
            return shape(u) + shape(v)
        case Transposed(args=(a,)):
            return shape(a)[::-1]
        case Reshape(args=(_, *sizes)) | Spread(args=(_, *sizes)):
            return tuple(sizes)
        case Total(args=(a, axis)) | LogSumExp(args=(a, axis)):
            return shape(a)[:axis] + shape(a)[axis + 1 :]
        case Total():
            return ()
        case OneHot(args=(labels, classes)):
            return (*shape(labels), classes)
    return broadcast(*map(shape, term.args))


def described(sizes: Shape) -> str:
    """The shape in words, to follow "X is"."""
    if len(sizes) == 2:
        return f"{sizes[0]}×{sizes[1]}"
    return f"a vector of length {sizes[0]}" if sizes else "a number"


def broadcast(*shapes: Shape) -> Shape:
    """The shape of an entrywise result: axes are matched from the right, and 1 gives way."""
    axes = zip_longest(*(sizes[::-1] for sizes in shapes), fillvalue=S.One)
    return tuple(next((size for size in axis if size != 1), S.One) for axis in axes)[::-1]


def padded(sizes: Shape) -> Shape:
    """The shape with two axes, as broadcasting sees it."""
    return (S.One, S.One, *sizes)[-2:]


def long_sizes(sizes: Shape) -> Shape:
    """The shape without its axes of length 1."""
    return tuple(size for size in sizes if size != 1)


def is_single(sizes: Shape) -> bool:
    """Whether the shape holds just one number, as a 1×1 matrix does."""
    return not long_sizes(sizes)


def is_row(term: Expr) -> bool:
    """Whether the term is a transposed vector."""
    return isinstance(_number_and_rest(term)[1], Row)


def usual_axis(sizes: Shape) -> int:
    """What a softmax normalises unless told otherwise: a vector, a lone column, or each row."""
    return int(len(sizes) == 2 and sizes[1] != 1)


def total_along(term: Expr, axis: int) -> Expr:
    return Total(term, axis) if len(shape(term)) == 2 else Total(term)


def repeatable(reduced: Expr, axis: int) -> Expr:
    """A result that has lost an axis, placed so that it broadcasts along that axis again."""
    return Reshape(reduced, *shape(reduced), 1) if axis == 1 and shape(reduced) else reduced


def leaves(term: Basic) -> list[Expr]:
    """The arrays and operations of which the term is an entrywise function."""
    if isinstance(term, Array | Operation):
        return [term]
    return list(dict.fromkeys(leaf for part in term.args for leaf in leaves(part)))


def entrywise(term: Expr) -> tuple[Expr, dict[Symbol, Expr]]:
    """The term as a scalar formula in #00, #01, ..., and the leaves for which those stand.

    SymPy sorts by name, so the numbering puts larger leaves first: X W + b, not b + X W.
    """
    found = sorted(leaves(term), key=lambda leaf: (-len(long_sizes(shape(leaf))), -length(leaf)))
    symbols = {leaf: Symbol(f"#{index:02}", real=True) for index, leaf in enumerate(found)}
    return term.xreplace(symbols), {symbol: leaf for leaf, symbol in symbols.items()}


def substituted(term: Basic, values: Mapping[Expr, Expr]) -> Basic:
    """The term with values put in. Each part keeps its shape, even if it cancels to 0."""
    if term in values:
        return Spread(values[term], *shape(term))
    args = tuple(substituted(arg, values) for arg in term.args)
    if args == term.args:
        return term
    result = term.func(*args)
    if not isinstance(term, Expr):  # A condition.
        return result
    # Broadcasting does the work of a Spread that is inside an entrywise formula.
    result = result.xreplace({a: a.args[0] if isinstance(a, Spread) else a for a in leaves(result)})
    return Spread(result, *shape(term))


def length(term: Basic) -> int:
    """How many symbols it takes to write the term."""
    return sum(1 for _ in preorder_traversal(term))


def _number_and_rest(term: Expr) -> tuple[Expr, Expr]:
    factors = Mul.make_args(term)
    number = Mul(*(factor for factor in factors if not shape(factor)))
    if number == 0:  # Taking out a 0 would take the shape with it.
        return S.One, term
    return number, Mul(*(factor for factor in factors if shape(factor)))


def _numbers_first(operation: Callable[..., Expr], *operands: Expr) -> Expr | None:
    """Take scalar factors out of an operation that is linear in each operand."""
    numbers, rests = zip(*map(_number_and_rest, operands), strict=True)
    return None if rests == operands else Mul(*numbers) * operation(*rests)
