"""What a product means, and whether shapes fit.

`@` and factors side by side are matrix products, and `⊙` is entrywise. `*` is entrywise in NumPy
and a matrix product in MATLAB: the shapes decide, and where they cannot it is refused.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from sympy import Expr

from calc.matrix.terms import (
    MatrixProduct,
    Outer,
    Reshape,
    Row,
    Shape,
    Total,
    broadcast,
    described,
    is_row,
    is_single,
    padded,
    shape,
)


class Unfit(Exception):
    """An operation does not apply to its operands. The reader adds the line and the place."""


@dataclass(frozen=True)
class Operand:
    term: Expr
    text: str  # As typed, for messages.

    @property
    def shape(self) -> Shape:
        return shape(self.term)

    def __str__(self) -> str:
        return f"{self.text} is {described(self.shape)}"


def common_shape(operands: Sequence[Operand]) -> Shape:
    """The shape of an entrywise operation on the operands."""
    distinct = list({operand.shape: operand for operand in operands}.values())
    result = broadcast(*(operand.shape for operand in distinct))
    for index, b in enumerate(distinct):
        for a in distinct[:index]:
            if not _broadcasts(a.shape, b.shape):
                raise Unfit(f"shape mismatch: {a} but {b}. {_broadcast_advice(a, b)}")
    vector = next((each for each in distinct if each.shape == result[1:] != (1,)), None)
    column = next((each for each in distinct if each.shape == (*result[:1], 1)), None)
    if len(result) == 2 and vector and column and all(each.shape != result for each in distinct):
        raise Unfit(
            f"shape mismatch: {column} but {vector}. NumPy would pair every entry with every "
            f"other, giving {described(result)}. Make both columns, or both vectors."
        )
    return result


def _broadcasts(a: Shape, b: Shape) -> bool:
    return all(m == n or 1 in (m, n) for m, n in zip(padded(a), padded(b), strict=True))


def _broadcast_advice(a: Operand, b: Operand) -> str:
    small, large = sorted((a, b), key=lambda operand: len(operand.shape))
    if len(large.shape) == 2 and small.shape == large.shape[:1]:
        return (
            f"A vector is repeated for every row. To repeat it for every column, give it the "
            f"shape {small.shape[0]},1 (for a sum or a mean, with keepdims=True)."
        )
    if small.shape == large.shape[::-1]:
        return "Is a transpose missing?"
    return "Entry by entry, the sizes must be equal or 1. Check the shapes."


def entrywise_product(a: Operand, b: Operand) -> Expr:
    common_shape([a, b])
    return a.term * b.term


def matrix_product(a: Operand, b: Operand) -> Expr:
    """a @ b, where a transposed vector stays a vector inside: xᵀA is the row of x @ A."""
    for operand in (a, b):
        if not operand.shape:
            raise Unfit(
                f"a matrix product needs arrays, but {operand}. Give its --shape, or use *."
            )
    if _is_outer(a, b):
        return Outer(a.term, Reshape(b.term, b.shape[1]))
    if a.shape[-1] != b.shape[0]:
        raise Unfit(
            f"shape mismatch: {a} and {b}, and a matrix product needs the inner sizes "
            f"{a.shape[-1]} and {b.shape[0]} to be equal. {_product_advice(a, b)}"
        )
    if is_row(a.term):
        vector = MatrixProduct(Reshape(a.term, a.shape[1]), b.term)
        return Row(vector, 1, *shape(vector)) if shape(vector) else vector
    return MatrixProduct(a.term, b.term)


def _is_outer(a: Operand, b: Operand) -> bool:
    return len(a.shape) == 1 and a.shape != (1,) and b.shape[:-1] == (1,)


def _fits(a: Operand, b: Operand) -> bool:
    return a.shape[-1:] == b.shape[:1] or _is_outer(a, b)


def _product_advice(a: Operand, b: Operand) -> str:
    if a.shape == b.shape:
        return "Transpose one of them, or write ⊙ for the entrywise product."
    if a.shape[-1] == b.shape[-1]:
        return f"Should {b.text} be transposed?"
    if a.shape[0] == b.shape[0]:
        return f"Should {a.text} be transposed?"
    return "Should they be swapped?" if a.shape[0] == b.shape[-1] else "Check the shapes."


def at_sign(a: Operand, b: Operand) -> Expr:
    if is_row(b.term) and a.shape == b.shape[1:]:
        raise Unfit(
            "this is ambiguous: for two vectors NumPy reads u @ v.T as a dot product, and a "
            "textbook as an outer one. Write dot(u, v) or outer(u, v)."
        )
    if is_row(b.term) and not _fits(a, b):  # In NumPy, .T leaves a vector as it is.
        b = Operand(Reshape(b.term, b.shape[1]), b.text)
    return matrix_product(a, b)


def side_by_side(a: Operand, b: Operand, dotted: bool) -> Expr:
    """a b, or a · b if `dotted`."""
    if not a.shape or not b.shape:
        return a.term * b.term
    if not _fits(a, b) and is_single(a.shape):
        return Total(a.term) * b.term
    if not _fits(a, b) and is_single(b.shape):
        return a.term * Total(b.term)
    if len(a.shape) == len(b.shape) == 1 and _fits(a, b) and not dotted:
        raise Unfit(
            f"this is ambiguous: {a.text} and {b.text} are both vectors. Write u^T v for their "
            "dot product, or u ⊙ v for the entrywise one."
        )
    return matrix_product(a, b)


def star_is_matrix_product(a: Operand, b: Operand) -> bool:
    """For a * b outside NumPy code."""
    if is_single(a.shape) or is_single(b.shape) or len(a.shape) == len(b.shape) == 1:
        return False
    if not _fits(a, b):
        return False
    if is_row(a.term) or is_row(b.term) or not _broadcasts(a.shape, b.shape):
        return True
    raise Unfit(
        f"this is ambiguous: {a} and {b}, so both products fit. Write @ for the matrix product, "
        "or ⊙ or multiply(a, b) for the entrywise one."
    )
