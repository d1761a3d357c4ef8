"""Syntax trees <-> SymPy, which does all the algebra. Every symbol is real."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from decimal import Decimal
from fractions import Fraction
from functools import cache
from typing import Any, TypeAlias

import sympy

from calc import names
from calc.errors import InputError
from calc.functions import FUNCTIONS
from calc.numeric import evaluate
from calc.printing import excerpt, text
from calc.reader import Reader, table_formula
from calc.tree import (
    COMPARISONS,
    CONDITIONS,
    MAX_DIGITS,
    ONE,
    ZERO,
    Apply,
    Derivative,
    Name,
    Number,
    Tree,
    is_op,
    joined,
    negated,
)

Expr: TypeAlias = Any  # SymPy has no type annotations to speak of.
Meaning: TypeAlias = Callable[[Derivative], Expr]


def symbol(name: str) -> Expr:
    return sympy.Symbol(name, real=True)


def expression(formula: str, known: Iterable[str | Expr] = ()) -> Expr:
    """Text -> SymPy. `known` are names, or symbols with assumptions of their own."""
    symbols = {str(name): symbol(name) if isinstance(name, str) else name for name in known}
    return to_sympy(Reader(symbols).formula(formula), symbols)


class TableFunction(sympy.Function):  # type: ignore[misc]
    """A function that SymPy lacks, or that it differentiates by another convention than ours."""

    is_real = True

    @classmethod
    def formula(cls, formula: str, args: Sequence[Expr]) -> Expr:
        values = dict(zip(FUNCTIONS[cls.__name__].parameters, args, strict=True))
        return to_sympy(table_formula(cls.__name__, formula), values)

    @classmethod
    def eval(cls, *args: Expr) -> Expr | None:
        """relu(2) is 2 and sigmoid(0) is 1/2, but sigmoid(2) reads best as it is."""
        function = FUNCTIONS[cls.__name__]
        if not all(arg.is_number for arg in args):
            return None
        value = cls.formula(function.definition, args)
        return value if function.kink or value.is_Rational else None

    def fdiff(self, argindex: int = 1) -> Expr:
        return self.formula(FUNCTIONS[type(self).__name__].derivative[argindex - 1], self.args)

    def written_out(self) -> Expr:
        return self.formula(FUNCTIONS[type(self).__name__].definition, self.args)

    def _eval_evalf(self, prec: int) -> Expr:
        return self.written_out()._eval_evalf(prec) if self.is_number else None


@cache
def sympy_function(name: str) -> Callable[..., Expr]:
    """The SymPy function for a name in the table, such as "relu"."""
    if FUNCTIONS[name].derivative:
        return type(name, (TableFunction,), {})
    function: Callable[..., Expr] = getattr(sympy, name)
    return function


def plain(expr: Expr) -> Expr:
    """The expression in SymPy's own functions, for `integrate`. Kinks become Piecewise."""
    return expr.replace(
        lambda part: isinstance(part, TableFunction), lambda call: plain(call.written_out())
    )


def kinks(expr: Expr) -> list[Expr]:
    """Expressions that are zero where `expr` may have a kink or a jump."""
    found = [part.args[0] for part in expr.atoms(sympy.Abs, sympy.sign)]
    for part in [expr, *(call.written_out() for call in expr.atoms(TableFunction))]:
        found += [relation.lhs - relation.rhs for relation in part.atoms(sympy.Rel)]
    return sorted(set(found), key=sympy.default_sort_key)


# Tree -> SymPy


def to_sympy(
    tree: Tree, values: Mapping[str, Expr] | None = None, meaning: Meaning | None = None
) -> Expr:
    """The tree in SymPy, with `values` for some names and a `meaning` for each derivative."""

    def number(tree: Tree) -> Expr:
        if isinstance(tree, Number):
            return sympy.Rational(tree.value.numerator, tree.value.denominator)
        if isinstance(tree, Name):
            return values[tree.name] if values and tree.name in values else symbol(tree.name)
        if isinstance(tree, Derivative):
            if meaning is None:
                raise InputError(f"{text(tree)} is a derivative. Write it out as a formula.")
            return meaning(tree)
        if tree.op in CONDITIONS:
            return sympy.Piecewise((1, condition(tree)), (0, True))
        if tree.op == "where":
            test, value, *rest = tree.args
            rows = [(number(value), condition(test)), *((number(other), True) for other in rest)]
            return sympy.Piecewise(*rows)
        return _operation(tree, [number(arg) for arg in tree.args])

    def condition(tree: Tree) -> Expr:
        if not isinstance(tree, Apply) or tree.op not in CONDITIONS:
            return sympy.Ne(number(tree), 0)
        if tree.op in COMPARISONS:
            return sympy.Rel(*map(number, tree.args), tree.op)
        return (sympy.And if tree.op == "and" else sympy.Or)(*map(condition, tree.args))

    try:
        return number(tree)
    except TypeError:  # SymPy will not compare what it knows to be complex.
        raise InputError(f"{excerpt(tree)} is not a real number anywhere.") from None


_OPERATORS: dict[str, Callable[..., Expr]] = {
    "+": sympy.Add,
    "*": sympy.Mul,
    "neg": lambda a: -a,
    "/": lambda a, b: a / b,
    "^": sympy.Pow,
    "pi": lambda: sympy.pi,
    "inf": lambda: sympy.oo,
}


def _operation(tree: Apply, args: list[Expr]) -> Expr:
    op = tree.op
    if op.endswith("'"):
        variable = sympy.Dummy(real=True)
        return sympy_function(op[:-1])(variable, *args[1:]).diff(variable).subs(variable, args[0])
    if op not in _OPERATORS and op not in FUNCTIONS:
        what = "a list" if op == "list" else "an operation on matrices: give shapes with --shape"
        raise InputError(f"Expected a number, but {excerpt(tree)} is {what}.")
    if op not in ("+", "neg", "pi", "inf") and _digits(op, args) > MAX_DIGITS:
        raise InputError(f"{excerpt(tree)} has a number past the limit of {MAX_DIGITS:,} digits.")
    return (_OPERATORS.get(op) or sympy_function(op))(*args)


def _digits(op: str, args: Sequence[Expr]) -> float:
    """About how many digits SymPy would compute for this operation. It cannot be interrupted."""
    if op in ("*", "/"):
        return sum(_length(arg) for arg in args)
    if op == "^" and args[1].is_Rational:
        return _length(args[0]) * float(min(abs(args[1]), 10**300))
    if op == "exp":  # exp(n log 2) becomes 2^n.
        terms = [term.as_coeff_Mul() for term in sympy.Add.make_args(args[0])]
        powers = [(log.args[0], n) for n, log in terms if isinstance(log, sympy.log)]
        if powers:
            return sum(_digits("^", power) for power in powers)
    if op in ("^", "exp", "sinh", "cosh", "gamma", "factorial", "loggamma", "polygamma"):
        if not all(arg.is_number and not arg.has(sympy.oo, -sympy.oo) for arg in args):
            return 0
        measured = "gamma" if op in ("loggamma", "polygamma") else op
        try:
            trees = tuple(map(from_sympy, args if measured == op else [sum(args)]))
            value = evaluate(Apply(measured, trees))
        except InputError as error:
            return math.inf if "limit" in str(error) else 0
        return abs(float(value.context.log10(abs(value)))) if value else 0
    return 0


def _length(expr: Expr) -> float:
    """The digits of the numbers among a product's factors."""
    total = 0.0
    for factor in sympy.Mul.make_args(expr):
        base, exponent = factor.args if factor.is_Pow else (factor, sympy.S.One)
        if base.is_Rational and base and exponent.is_Rational:
            total += math.log10(max(abs(base.p), base.q)) * abs(float(exponent))
    return total


# SymPy -> tree

_OUR_NAMES = {"Abs": "abs", "Max": "max", "Min": "min", "And": "and", "Or": "or"}


def from_sympy(expr: Expr, decimals: bool = False, grouped: bool = False) -> Tree:
    """The tree that a person would write.

    With `decimals`, 3/10 is written 0.3. With `grouped`, 2a - 2b is written 2(a - b).
    """
    return _Writer(decimals, grouped).tree(expr)


def rational(value: Fraction, decimals: bool = False) -> Tree:
    """A number as a tree: 2, -1/3, or with `decimals` 0.25."""
    if value < 0:
        return negated(rational(-value, decimals))
    above, below = value.numerator, value.denominator
    places = below.bit_length()
    if below == 1 or (decimals and 10**places % below == 0):
        digits = Decimal(above * 10**places // below).as_tuple().digits
        shown = "".join(map(str, digits)).rjust(places + 1, "0")
        whole, fraction = shown[:-places], shown[-places:].rstrip("0")
        return Number(value, _scientific(whole, fraction))
    return Apply("/", (rational(Fraction(above)), rational(Fraction(below))))


def _scientific(whole: str, fraction: str) -> str:
    """Digits before and after the point, with a power of ten in place of many zeros."""
    digits = (whole + fraction).strip("0")
    if len(whole + fraction) - len(digits) < (5 if fraction else 7):
        return f"{whole}.{fraction}".removesuffix(".")
    power = len(whole) - 1 if whole != "0" else len(fraction.lstrip("0")) - len(fraction) - 1
    return f"{digits[0]}.{digits[1:]}".removesuffix(".") + f"e{power}"


class _Writer:
    def __init__(self, decimals: bool, grouped: bool) -> None:
        self.decimals, self.grouped = decimals, grouped

    def tree(self, expr: Expr) -> Tree:
        if expr.is_Symbol:
            return Name(expr.name)
        if expr.is_Rational:
            return rational(Fraction(expr.p, expr.q), self.decimals)
        if expr.is_Float:
            return rational(Fraction(repr(float(expr))), decimals=True)
        if expr.is_Add and abs(self.shared_number(expr)) == 1:
            return self.sum(expr)
        if expr.is_Add or expr.is_Mul or expr.is_Pow:
            return self.product(expr)
        if expr.is_Relational:
            return Apply(expr.rel_op, (self.tree(expr.lhs), self.tree(expr.rhs)))
        if isinstance(expr, sympy.Piecewise):
            return self.cases(expr.args)
        if isinstance(expr, sympy.ITE | sympy.Not):
            return self.tree(expr.to_nnf())
        return self.call(expr)

    def call(self, expr: Expr) -> Tree:
        constants = {sympy.pi: Apply("pi"), sympy.E: Apply("exp", (ONE,)), sympy.oo: Apply("inf")}
        if expr in constants:
            return constants[expr]
        if expr == -sympy.oo:
            return negated(Apply("inf"))
        if expr in (sympy.I, sympy.zoo, sympy.nan):
            raise InputError("The formula is undefined: it divides by zero, or is not real.")
        if isinstance(expr, sympy.Heaviside):
            return self.tree(expr.rewrite(sympy.Piecewise))
        name = type(expr).__name__
        if not isinstance(expr, sympy.Function) and name not in _OUR_NAMES:
            raise InputError(f"We cannot work with {name} in {str(expr)[:60]}.")
        return Apply(_OUR_NAMES.get(name, name), tuple(map(self.tree, expr.args)))

    def shared_number(self, factor: Expr) -> Expr:
        """The 2 of 2a - 2b, or the -1 of -a - b."""
        numbers = {term.as_coeff_Mul()[0] for term in factor.args if self.grouped and factor.is_Add}
        if len({abs(number) for number in numbers}) != 1:
            return sympy.S.One
        return max(numbers)

    def sum(self, expr: Expr) -> Tree:
        """Powers fall and constants come last, but 1 - x is better than -x + 1."""
        terms = [self.tree(term) for term in expr.as_ordered_terms()]
        terms.sort(key=lambda term: not _starts_with(term, "exp"))
        if len(terms) == 2 and terms[1] == ONE and not expr.is_polynomial():
            terms.reverse()  # 1 + e^x
        first = next((i for i, term in enumerate(terms) if not is_op(term, "neg")), 0)
        return Apply("+", (terms[first], *terms[:first], *terms[first + 1 :]))

    def product(self, expr: Expr) -> Tree:
        coefficient, rest = expr.as_coeff_Mul()
        factors = []
        for factor in sympy.Mul.make_args(rest):
            shared = self.shared_number(factor)
            coefficient *= shared
            factors.append(
                factor if shared == 1 else factor.func(*(t / shared for t in factor.args))
            )
        number = self.tree(abs(coefficient))
        above, below = [number], []
        if isinstance(number, Apply) and number.op == "/":
            above, below = [number.args[0]], [number.args[1]]
        for factor in factors:
            base, exponent = factor.args if factor.is_Pow else (factor, sympy.S.One)
            if exponent.is_Rational and exponent < 0:
                below.append(self.power(base, -exponent))
            else:
                above.append(self.power(base, exponent))
        top, bottom = (
            joined("*", sorted((factor for factor in side if factor != ONE), key=_place))
            for side in (above, below)
        )
        tree = Apply("/", (top, bottom)) if below else top
        return negated(tree) if coefficient < 0 else tree

    def power(self, base: Expr, exponent: Expr) -> Tree:
        if exponent == 1:
            return self.tree(base)
        if exponent == sympy.S.Half:
            return Apply("sqrt", (self.tree(base),))
        return Apply("^", (self.tree(base), self.tree(exponent)))

    def cases(self, rows: Sequence[Expr]) -> Tree:
        value, condition = rows[0]
        if condition == sympy.true:
            return self.tree(value)
        args = (
            self.tree(condition),
            self.tree(value),
            *([self.cases(rows[1:])] if rows[1:] else []),
        )
        return args[0] if args[1:] == (ONE, ZERO) else Apply("where", args)


def _starts_with(tree: Tree, op: str) -> bool:
    while isinstance(tree, Apply) and tree.op in ("neg", "*"):
        tree = tree.args[-1] if tree.op == "neg" or isinstance(tree.args[0], Number) else ZERO
    return is_op(tree, op)


def _place(factor: Tree) -> tuple[int, int, str]:
    """Numbers, then variables, functions, and brackets, the largest first."""
    base = factor.args[0] if isinstance(factor, Apply) and factor.op in ("^", "sqrt") else factor
    if isinstance(base, Number) or is_op(base, "pi"):
        return (0 if factor is base else 1) + is_op(base, "pi"), 0, ""
    if isinstance(base, Name):
        return 3 if not is_op(factor, "sqrt") else 4, 0, names.key(base.name)
    if is_op(base, "+"):
        return 6, -factor.size, ""
    return (
        7 if is_op(base, "where", *CONDITIONS) else 5,
        (not is_op(base, "exp")) + is_op(base, "cos", "cosh"),
        "",
    )
