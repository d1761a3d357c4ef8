"""The computational graph: one node for each named line, or for each operation of a formula."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, count

import sympy

from calc import names
from calc.errors import InputError
from calc.numeric import Undefined, evaluate
from calc.printing import excerpt
from calc.program import Line, Program, read_program
from calc.symbolic import Expr, from_sympy, symbol, to_sympy
from calc.tree import (
    CONDITIONS,
    MAX_NODES,
    Apply,
    Name,
    Tree,
    has_decimals,
    is_op,
    map_args,
    names_in,
    substitute,
)

LONGEST_LINE = 100  # In symbols. A longer line is split, so that SymPy only sees small ones.
MOST_OPERANDS = 8  # Of a sum or a product that is one node of a split formula.


class Rule:
    """A line with its parents called u00, u01, ..., and its derivative by each of them.

    All lines of one shape share a rule, so SymPy differentiates each shape once.
    """

    def __init__(self, shape: Tree) -> None:
        self.shape = shape
        self.variables = names_in(shape)
        self._partials: dict[int, Tree] = {}

    @cached_property
    def expr(self) -> Expr:
        return to_sympy(self.shape)

    def partial(self, index: int) -> Tree:
        if index not in self._partials:
            derivative = self.expr.diff(symbol(self.variables[index]))
            if any(power.exp.free_symbols for power in derivative.atoms(sympy.Pow)):
                derivative = sympy.powsimp(derivative, combine="exp")  # n x^n / x fails at 0.
            self._partials[index] = from_sympy(derivative, has_decimals(self.shape), grouped=True)
        return self._partials[index]


@dataclass(frozen=True)
class Node:
    name: str
    tree: Tree  # As typed, in the names of its parents.
    parents: tuple[str, ...]
    rule: Rule

    @property
    def expr(self) -> Expr:
        return to_sympy(self.tree)

    def partial(self, parent: str) -> Tree:
        """The local derivative along the edge from a parent, with the other parents held fixed."""
        parents = dict(zip(self.rule.variables, map(Name, self.parents), strict=True))
        return substitute(self.rule.partial(self.parents.index(parent)), parents)

    def __str__(self) -> str:
        return f"{self.name} = {excerpt(self.tree)}"


@dataclass(frozen=True)
class Graph:
    inputs: tuple[str, ...]
    nodes: tuple[Node, ...]  # Each comes after its parents.
    outputs: tuple[str, ...]

    @cached_property
    def node(self) -> dict[str, Node]:
        return {node.name: node for node in self.nodes}

    @cached_property
    def children(self) -> dict[str, list[Node]]:
        children: dict[str, list[Node]] = {name: [] for name in (*self.inputs, *self.node)}
        for node in self.nodes:
            for parent in node.parents:
                children[parent].append(node)
        return children

    @cached_property
    def place(self) -> dict[str, int]:
        """Where each name comes in the order of evaluation, inputs first."""
        return {name: index for index, name in enumerate(self.children)}

    def restricted(self, outputs: Sequence[str], inputs: Sequence[str]) -> "Graph":
        """The graph with these outputs and inputs, and only the nodes that the outputs need."""
        needed = self.upstream(outputs)
        nodes = tuple(node for node in self.nodes if node.name in needed)
        return Graph(tuple(inputs), nodes, tuple(outputs))

    def downstream(self, sources: Iterable[str]) -> set[str]:
        """The sources, and every node that depends on one."""
        found, pending = set(), list(sources)
        while pending:
            if (name := pending.pop()) not in found:
                found.add(name)
                pending.extend(child.name for child in self.children[name])
        return found

    def upstream(self, targets: Iterable[str]) -> set[str]:
        """The targets, and every node or input on which one depends."""
        found, pending = set(), list(targets)
        while pending:
            if (name := pending.pop()) not in found:
                found.add(name)
                pending.extend(self.node[name].parents if name in self.node else ())
        return found


def read_graph(text: str) -> Graph:
    return build_graph(read_program(text))


def build_graph(program: Program) -> Graph:
    """The program's graph. Its outputs are the lines that no other line uses."""
    uses = [names_in(line.tree) for line in program.lines]
    defined = {line.name for line in program.lines}
    used = dict.fromkeys(chain.from_iterable(uses))
    inputs = tuple(name for name in used if name not in defined)
    unused = [line for line in program.lines if line.name not in used]
    outputs = [line.name for line in unused if names_in(line.tree)] or [unused[-1].name]

    splitter = _Splitter([*inputs, *defined])
    for line in program.lines:
        if program.is_one_formula or line.tree.size > LONGEST_LINE:
            splitter.split(line)
        else:
            splitter.lines.append(line)
    if len(splitter.lines) > MAX_NODES:
        raise InputError(f"The program is past the limit of {MAX_NODES:,} nodes.")
    rules: dict[Tree, Rule] = {}
    return Graph(inputs, tuple(_node(line, rules) for line in splitter.lines), tuple(outputs))


def _node(line: Line, rules: dict[Tree, Rule]) -> Node:
    parents = tuple(names_in(line.tree))
    shape = substitute(line.tree, {name: Name(f"u{i:02}") for i, name in enumerate(parents)})
    rule = rules.get(shape)
    if rule is None:
        _refuse_undefined(line)
        rule = rules[shape] = Rule(shape)
    return Node(line.name, line.tree, parents, rule)


def _refuse_undefined(line: Line) -> None:
    """A line such as x + log(-1) has no value anywhere, though SymPy would differentiate it."""
    if to_sympy(line.tree).has(sympy.zoo, sympy.nan, sympy.I):
        cause = "it divides by zero, or is not a real number"
        raise InputError(f"{line.name} = {excerpt(line.tree)} is undefined everywhere: {cause}.")
    for constant in _constants(line.tree):
        try:
            evaluate(constant)
        except Undefined as error:
            raise InputError(f"{excerpt(constant)} has no value: {error}.") from None


def _constants(tree: Tree) -> Iterator[Tree]:
    if isinstance(tree, Apply) and tree.op not in CONDITIONS:
        if names_in(tree):
            for arg in tree.args:
                yield from _constants(arg)
        else:
            yield tree


class _Splitter:
    """Splits formulas into one operation a line. Equal parts become one shared node."""

    def __init__(self, taken: Sequence[str]) -> None:
        self.lines: list[Line] = []
        self.seen: dict[Tree, Name] = {}
        self.taken = taken

    @cached_property
    def names(self) -> Iterator[str]:
        """f1, f2, ..., unless the user has a name of that kind."""
        numbered = {parts.stem for parts in map(names.parts, self.taken) if parts.subscript}
        stems = chain("fvutg", ("node" + "s" * length for length in count()))
        stem = next(stem for stem in stems if stem not in numbered)
        return (f"{stem}{number}" for number in count(1))

    def split(self, line: Line) -> None:
        operation = self._operation(line.tree)
        self.seen.setdefault(operation, Name(line.name))
        self.lines.append(Line(line.name, operation, line.at))

    def _operation(self, tree: Tree) -> Tree:
        """The tree's last operation, on nodes that stand for its operands."""
        if not isinstance(tree, Apply):
            return tree
        if tree.op in ("where", *CONDITIONS):  # A branch is computed only where it applies.
            return tree
        if tree.op == "neg" and is_op(tree.args[0], "*", "/"):
            return map_args(tree, self._operation)
        if tree.op not in ("+", "*"):
            return map_args(tree, self._operand)
        operands: list[Tree] = []
        for arg in tree.args:
            if len(operands) == MOST_OPERANDS:
                operands = [self._shared(Apply(tree.op, tuple(operands)))]
            if tree.op == "+" and isinstance(arg, Apply) and arg.op == "neg":
                operands.append(map_args(arg, self._operand))
            else:
                operands.append(self._operand(arg))
        return Apply(tree.op, tuple(operands))

    def _operand(self, tree: Tree) -> Tree:
        return self._shared(self._operation(tree)) if isinstance(tree, Apply) else tree

    def _shared(self, operation: Tree) -> Tree:
        if not names_in(operation):
            return operation
        key = operation
        if isinstance(operation, Apply) and operation.op in ("+", "*"):  # x*y is y*x.
            key = Apply(operation.op, tuple(sorted(operation.args, key=hash)))
        if key not in self.seen:
            self.seen[key] = Name(next(self.names))
            self.lines.append(Line(self.seen[key].name, operation))
        return self.seen[key]
