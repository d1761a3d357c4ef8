"""Formulas as maths in a document."""

import sympy

from calc.errors import InputError
from calc.printing import tex, text
from calc.symbolic import Expr, from_sympy
from calc.tree import Name, Tree
from chalkgrad.document import Math


def formula(expr: Expr | Tree) -> Math:
    """A SymPy expression or a syntax tree, in LaTeX and in text that we read back."""
    try:
        tree = expr if isinstance(expr, Tree) else from_sympy(expr)
    except InputError:  # Integrals, sums and the like are not in our syntax.
        return Math(sympy.latex(expr))
    return Math(tex(tree), text(tree))


def variable(name: str) -> Math:
    return formula(Name(name))
