"""Terms -> syntax trees, which the scalar printers then write as text, LaTeX or code."""

from collections.abc import Collection, Mapping, Sequence
from fractions import Fraction

from sympy import Add, Expr, Integer, Rational

from calc import printing
from calc.matrix.terms import (
    Array,
    LogSoftmax,
    LogSumExp,
    OneHot,
    Operation,
    Outer,
    Product,
    Reshape,
    Shape,
    Size,
    Softmax,
    Spread,
    Total,
    Transpose,
    broadcast,
    entrywise,
    is_single,
    padded,
    shape,
)
from calc.phrasing import Phrasing
from calc.printing import PRODUCT, TexPrinter
from calc.tree import (
    ONE,
    Apply,
    Name,
    Tree,
    is_op,
    joined,
    map_args,
    names_in,
    operands,
    product_of,
    rational,
    substitute,
)

_NAMES = {Softmax: "softmax", LogSoftmax: "log_softmax", LogSumExp: "logsumexp", Total: "sum"}


def text(term: Expr) -> str:
    """Plain text that the reader reads back."""
    return _TextPrinter().show(Layout().tree(term))


def tex(term: Expr, symbols: Mapping[str, Tree] | None = None) -> str:
    """LaTeX, with other `symbols` for some names."""
    return _TexPrinter().show(substitute(_Textbook().tree(term), symbols or {}))


class Layout:
    """A term as NumPy has it: vectors are neither rows nor columns, and broadcasts are silent."""

    def tree(self, term: Expr) -> Tree:
        if isinstance(term, Array):
            return Name(term.name)
        if isinstance(term, Operation):
            return self.operation(term)
        scalar, parts = entrywise(term)
        known = {n: Integer(n.name) for n in scalar.atoms(Size) if n.name.isdigit()}
        scalar = _factored(scalar, parts).xreplace(known)
        decimals = any(number.q % 10 == 0 for number in term.atoms(Rational))
        tree = Phrasing(decimals=decimals, grouped=True).tree(scalar)
        return self._filled(tree, {symbol.name: part for symbol, part in parts.items()})

    def _filled(self, tree: Tree, parts: dict[str, Expr]) -> Tree:
        """A scalar formula with arrays in place of its names, and ⊙ between those."""
        if not isinstance(tree, Apply):
            return self.tree(parts[tree.name]) if getattr(tree, "name", "") in parts else tree

        def shape_of(part: Tree) -> Shape:
            return broadcast(*(shape(parts[name]) for name in names_in(part) if name in parts))

        def filled(part: Tree) -> Tree:
            return self.repeated(self._filled(part, parts), shape_of(part), shape_of(tree))

        def is_large(part: Tree) -> bool:
            found = (parts.get(name) for name in names_in(part))
            return bool(shape_of(part)) or any(isinstance(each, Operation) for each in found)

        if tree.op not in ("*", "/") or not is_large(tree):
            return map_args(tree, filled)

        def product(factors: Sequence[Tree]) -> Tree:
            arrays = sorted((filled(f) for f in factors if shape_of(f)), key=_place)
            numbers = [filled(f) for f in factors if not shape_of(f)]
            return product_of(*numbers, joined("odot", arrays) if arrays else ONE)

        # Plain numbers go in front, as one fraction: 2/N (Y − T).
        sides = [operands("*", side) for side in (tree.args if tree.op == "/" else (tree, ONE))]
        small = (product([f for f in side if not is_large(f)]) for side in sides)
        large = (product([f for f in side if is_large(f)]) for side in sides)
        return product_of(_quotient(*small), _quotient(*large))

    def repeated(self, tree: Tree, narrow: Shape, wide: Shape) -> Tree:
        """The tree, as an operand that is broadcast from one shape to another."""
        return tree

    def operation(self, term: Operation) -> Tree:
        first = self.tree(term.args[0])
        match term:
            case Product(args=(_, b)):
                return Apply("@", (first, self.tree(b)))
            case Outer(args=(_, v)):
                return Apply("outer", (first, self.tree(v)))
            case Transpose():
                return Apply("T", (first,))
            case Reshape(args=(Total(args=(a, axis)), *sizes)) if sizes[axis:][:1] == [1] and (
                len(sizes) == 2
            ):
                keywords = (("axis", self.tree(axis)), ("keepdims", Name("True")))
                return Apply("sum", (self.tree(a),), keywords)
            case Reshape(args=(_, *sizes)):
                lengths = (rational(Fraction(1 if size == 1 else -1)) for size in sizes)
                return Apply("reshape", (first, *lengths))
            case Spread(args=(a, *sizes)):
                ones = Apply("ones", tuple(map(self.tree, sizes)))
                return ones if a == 1 else Apply("odot" if shape(a) else "*", (first, ones))
            case OneHot(args=(_, classes)):
                return Apply("one_hot", (first, self.tree(classes)))
        keywords = tuple(("axis", self.tree(axis)) for axis in term.args[1:])
        return Apply(_NAMES[type(term)], (first,), keywords)


class _Textbook(Layout):
    """A term as a textbook has it: vectors are columns, and a broadcast bias is 1 bᵀ."""

    def repeated(self, tree: Tree, narrow: Shape, wide: Shape) -> Tree:
        if narrow == wide or is_single(narrow):
            return tree
        if isinstance(tree, Apply) and tree.op in ("neg", "*"):  # Numbers stay in front.
            return Apply(tree.op, (*tree.args[:-1], self.repeated(tree.args[-1], narrow, wide)))
        if len(narrow) == 1:
            tree = _transposed(tree)
        rows, columns = padded(wide)
        if padded(narrow)[0] != rows:
            return _times(self._ones(rows), tree)
        return _times(tree, _transposed(self._ones(columns))) if narrow[-1] != columns else tree

    def _ones(self, *sizes: Expr) -> Tree:
        return Apply("ones", tuple(map(self.tree, sizes)))

    def operation(self, term: Operation) -> Tree:
        a = term.args[0]
        first = self.tree(a)
        match term:
            case Product(args=(_, b)) if len(shape(a)) == 2:
                return _times(first, self.tree(b))
            case Product(args=(_, b)):
                product = _times(_transposed(first), self.tree(b))
                return _transposed(product) if shape(term) else product
            case Outer(args=(_, v)):
                return _times(first, _transposed(self.tree(v)))
            case Reshape():
                was_row, is_row = (len(s) == 2 and s[0] == 1 for s in (shape(a), shape(term)))
                return first if was_row == is_row or is_single(shape(a)) else _transposed(first)
            case Total(args=(_, axis)) if not is_single(shape(term)):
                return _times(first if axis else _transposed(first), self._ones(shape(a)[axis]))
            case Total():
                return Apply("sum", (first,))
            case Spread(args=(_, *sizes)) if is_single(shape(term)) or a == 0:
                return first
            case Spread(args=(_, *sizes)) if is_single(shape(a)):
                return product_of(first, self._ones(*sizes))
            case Spread():
                return self.repeated(first, shape(a), shape(term))
            case Softmax() | LogSoftmax() | LogSumExp():
                by_column = term.args[1] == 0 and len(shape(a)) == 2 and shape(a)[1] != 1
                return Apply(_NAMES[type(term)] + "_columns" * by_column, (first,))
            case OneHot():
                return Apply("one_hot", (first,))
        return super().operation(term)


def _factored(scalar: Expr, arrays: Collection[Expr]) -> Expr:
    """P/N − Y/N as (P − Y)/N."""
    terms = Add.make_args(scalar)
    shared = {term.as_coeff_Mul()[1].as_independent(*arrays, as_Add=False)[0] for term in terms}
    factor = shared.pop()
    return scalar if shared else factor * Add(*(term / factor for term in terms))


def _place(factor: Tree) -> tuple[bool, bool]:
    """In an entrywise product, the adjoint comes first, and then other names."""
    name = factor.name if isinstance(factor, Name) else ""
    return not name.endswith("_bar"), not name


def _quotient(above: Tree, below: Tree) -> Tree:
    return above if below == ONE else Apply("/", (above, below))


def _times(*factors: Tree) -> Tree:
    return joined("@", [part for factor in factors for part in operands("@", factor)])


def _transposed(tree: Tree) -> Tree:
    if isinstance(tree, Apply) and tree.op == "@":
        return _times(*map(_transposed, reversed(tree.args)))
    return tree.args[0] if isinstance(tree, Apply) and tree.op == "T" else Apply("T", (tree,))


class _TextPrinter(printing.Printer):
    def power(self, base: Tree, exponent: Tree) -> str:
        """With ^, the square of a square matrix would be ambiguous."""
        return f"{self.show(base, printing.ATOM)}**{self.show(exponent, printing.ATOM)}"


class _TexPrinter(TexPrinter):
    def infix(self, op: str, args: Sequence[Tree]) -> str:
        if op == "T" and is_op(args[0], "ones"):
            return self.show(args[0]) + r"^{\top}"
        if op == "@":  # Fractions need no brackets here, but entrywise products do.
            shown = (self.show(arg, PRODUCT + (not is_op(arg, "/"))) for arg in args)
            return r" \, ".join(shown)
        return super().infix(op, args)

    def call(self, tree: Apply) -> str:
        if tree.op == "ones":
            return r"\mathbf{1}_{" + r" \times ".join(map(self.show, tree.args)) + "}"
        if tree.op.removesuffix("_columns") not in (*_NAMES.values(), "one_hot") or tree.args[1:]:
            return super().call(tree)
        word, by_column, _ = tree.op.partition("_columns")
        name = rf"\operatorname{{{word.replace('_', '')}}}"
        return name + r"_{\mathrm{columns}}" * bool(by_column) + self.bracket(self.arguments(tree))
