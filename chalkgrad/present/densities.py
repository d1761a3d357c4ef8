"""Densities and moments as books print them."""

from collections.abc import Iterable

from sympy import Mul, Pow, S

from calc.symbolic import Expr, from_sympy
from calc.tree import Apply, Tree, is_op, map_args
from chalkgrad.document import Math, Span, Text, spans
from chalkgrad.present.maths import formula
from chalkgrad.present.numbers import number
from proofs.distributions import Values


def typeset(expression: Expr) -> Math:
    """Like `formula`, but with 1/√(2π) where SymPy has √2/(2√π), and σ for sigma in a terminal."""
    return Math(formula(_logarithms_last(from_sympy(_under_one_root(expression)))).tex)


def joined(items: Iterable[Text]) -> tuple[Span, ...]:
    return tuple(span for item in items for span in (", ", *spans(item)))[1:]


def settings(values: Values, digits: int = 10) -> tuple[Span, ...]:
    """σ = 1, ν = 5."""
    ordered = sorted(values.items(), key=str)
    return joined(Math(f"{typeset(k).tex} = {number(float(v), digits).tex}") for k, v in ordered)


def _logarithms_last(tree: Tree) -> Tree:
    """In log(p) (1 - y), it is not clear where the logarithm ends."""
    if not isinstance(tree, Apply):
        return tree
    tree = map_args(tree, _logarithms_last)
    if tree.op != "*":
        return tree
    return Apply("*", tuple(sorted(tree.args, key=lambda factor: is_op(factor, "log"))))


def _under_one_root(expression: Expr) -> Expr:
    if expression.is_Add:
        return expression.func(*map(_under_one_root, expression.args), evaluate=False)
    below = [each for each in Mul.make_args(expression) if each.is_Pow and each.exp == -S.Half]
    if not below:
        return expression
    radicand, rest = Mul(*(each.base for each in below)), expression / Mul(*below)
    if Pow(2, S.Half) in Mul.make_args(rest):
        radicand, rest = 2 * radicand, rest * Pow(2, S.Half)
    return Mul(*Mul.make_args(rest), Pow(radicand, -S.Half, evaluate=False), evaluate=False)
