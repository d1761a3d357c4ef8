"""Text -> syntax trees. The reader knows which names are variables, and which are functions."""

import difflib
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction
from functools import cache

import lark

from calc import names
from calc.errors import InputError
from calc.functions import FUNCTIONS, SPELLINGS, folded
from calc.parser import E, Statement, parse
from calc.printing import text as written
from calc.tokens import OPENERS, Layout, Misread, Token, error_at, normalised, with_differentials
from calc.tree import (
    MAX_DEPTH,
    MAX_DIGITS,
    MAX_NODES,
    MAX_TEXT_MB,
    Apply,
    Derivative,
    Name,
    Number,
    Tree,
    is_op,
    joined,
    substitute,
)

_CONSTANTS = {"e": E, "pi": Apply("pi"), "inf": Apply("inf"), "oo": Apply("inf")}
_OWN = "def "  # Marks calls of the user's own functions until they are written out.


class Reader:
    """Reads one text after another, and remembers their names and function definitions.

    `known` and `given` names are variables. The former keep their spelling, and the latter take
    that of the text. `functions` are left as calls for the caller
    to interpret. With `accents`, dots, bars and primes are derivatives and not parts of a name.
    With `matrix`, ^T transposes and factors side by side keep their own operator, "·".
    """

    def __init__(
        self,
        known: Iterable[str] = (),
        *,
        given: Iterable[str] = (),
        functions: Iterable[str] = (),
        accents: bool = False,
        matrix: bool = False,
    ) -> None:
        self.spellings = {names.key(name): name for name in known}
        self.declared = {
            *self.spellings,
            *map(names.key, given),
        }  # Keys of names that were given or defined,
        self.variables = set(self.declared)  # and of all that are seen to be variables.
        self.foreign = {folded(name): name for name in functions}
        self.accents, self.matrix = accents, matrix
        self.definitions: dict[str, Statement] = {}
        self.called: set[str] = set()  # Those of the definitions that were used.
        self._own: set[str] = set()
        self._expanding: list[str] = []

    def formula(self, text: str) -> Tree:
        """One formula, with no equals sign."""
        statements = self.statements(text)
        if len(statements) != 1 or len(statements[0].sides) != 1:
            raise InputError(f"Expected one formula with no equals sign, but got {text[:60]!r}.")
        return statements[0].sides[0]

    def statements(self, text: str) -> list[Statement]:
        """All statements. Calls of functions defined like `S(a) = ...` are written out."""
        if len(text) > MAX_TEXT_MB * 1_000_000:
            raise InputError(f"The formula is longer than the limit of {MAX_TEXT_MB} MB.")
        try:
            tokens = self._tokens(text)
            starts = [
                b.at for a, b in zip(tokens, tokens[1:], strict=False) if a.type == "_END" != b.type
            ]
            parsed = zip(parse(tokens), starts, strict=True)
            statements = [self._noted(replace(statement, at=at)) for statement, at in parsed]
            return [replace(s, sides=tuple(map(self._resolved, s.sides))) for s in statements]
        except Misread as fault:
            raise error_at(text, fault.at, fault.message) from None
        except lark.UnexpectedToken as fault:
            raise error_at(text, *_unexpected(fault.token, text)) from None  # type: ignore[arg-type]

    def spelled(self, name: str) -> str:
        """The name as it was first typed."""
        return self.spellings.setdefault(names.key(name), names.spelling(name))

    # Before parsing: what each name is

    def _tokens(self, text: str) -> list[Token]:
        plain = normalised(text)
        if self.matrix:
            plain = re.sub(r"\^T|\^\{T\}", lambda match: "ᵀ".ljust(len(match[0])), plain)
            plain = re.sub(r"\|\|([^|\n]+)\|\|", r"‖ \1 ‖", plain)
        assigned = cache(lambda: {names.key(n) for n in re.findall(r"\b(\w+) *=(?!=)", plain)})

        def is_derivative(of: str, wrt: str) -> bool:
            def declared(name: str) -> bool:
                return names.key(name) in self.declared or names.key(name) in assigned()

            return not declared(f"d{wrt}") and all(
                not name or declared(name) or names.is_letter(names.parts(name).stem)
                for name in (of, wrt)
            )

        marked = with_differentials(plain, is_derivative)
        tokens = Layout(marked, lambda name: self._builtin(name, False) is not None).arranged()
        tokens = _regrouped(tokens, plain)
        self._survey(tokens)
        for index, token in enumerate(tokens):
            if token.type == "NAME":
                self._classify(token, tokens[index - 1], tokens[index + 1], text)
            elif token.type == "NUMBER":
                token.value = _number(token)
            elif token.type == "METHOD":
                token.value = self._builtin(token.value[1:], True) or self._unknown(token, "")
        return tokens

    def _builtin(self, name: str, called: bool) -> str | None:
        """The function with this spelling. σ, Γ and Φ are functions only before a bracket."""
        key = names.key(name)
        if key.endswith("_prime") and (function := self._builtin(key[:-6], called)):
            return function + "'"
        function = self.foreign.get(folded(key)) or SPELLINGS.get(folded(key))
        if function is None:
            return key if re.fullmatch(r"log_(\d+|[a-z])", key) else None
        if names.is_letter(key) or key == "t":
            return function if called and key not in self.variables else None
        is_operator = function in FUNCTIONS and (FUNCTIONS[function].tex or "\\" in name)
        return function if called or (is_operator and key not in self.declared) else None

    def _survey(self, tokens: Sequence[Token]) -> None:
        """Find the names that are defined, and those that are used as variables."""
        for index, token in enumerate(tokens):
            if token.type == "NAME" and tokens[index - 1].type == "_END":
                if tokens[index + 1].type == "EQUALS":
                    self.declared.add(names.key(token.value))
                elif parameters := _parameters(tokens, index):
                    self._own.add(names.key(token.value))
                    self.declared.update(map(names.key, parameters))
        for index, token in enumerate(tokens):
            if token.type == "NAME" and (
                tokens[index - 1].type == "D" or not _opens_call(tokens[index + 1])
            ):
                self.variables.add(names.key(token.value))
        self.variables |= self.declared

    def _classify(self, token: Token, before: Token, after: Token, text: str) -> None:
        name, key = token.value, names.key(token.value)
        called = after.type == "_OPEN" and (after.value != "{" or not names.is_letter(key))
        if called and key in self._own:
            token.type, token.value = "FUNCTION", _OWN + self.spelled(name)
        elif function := self._builtin(name, called):
            token.type, token.value = "FUNCTION", function
        elif name == r"\mathrm{e}" or (key in _CONSTANTS and key not in self.declared):
            token.value = _CONSTANTS[key]
        elif not names.is_name(name) or _is_unknown_command(name):
            raise Misread(token.at, f"{name} is not a name or a command that we know.")
        elif self.accents and (derivative := self._accented(token)):
            token.value = derivative
        elif _opens_call(after) and key not in self.variables and before.type != "POWER":
            self._unknown(token, text[after.at :])
        else:
            if key not in self.spellings and key not in self.declared:
                self._refuse_glued(token)
            token.value = Name(self.spelled(name), token.at)

    def _accented(self, token: Token) -> Derivative | None:
        stem, subscript, accents = names.parts(token.value)
        for ending in (("prime", "prime"), ("prime",), ("ddot",), ("dot",), ("bar",)):
            if accents[-len(ending) :] == ending:
                base = names.Parts(stem, subscript, accents[: -len(ending)])
                name = self.spelled(names.written(base))
                if ending == ("bar",):
                    return Derivative(None, (name,), "bar", at=token.at)
                order = 2 if ending == ("ddot",) else len(ending)
                style = "prime" if "prime" in ending else "dot"
                return Derivative(Name(name, token.at), (), style, order, token.at)  # type: ignore[arg-type]
        return None

    def _unknown(self, token: Token, rest: str) -> str:
        name = names.spelling(token.value.lstrip("."))
        argument = re.match(r"\((\w+)\)", rest)
        advice = f"define it, as in {name}(a) = ..., or write {name}*{argument[1] if argument else '(...)'}"
        if close := difflib.get_close_matches(folded(name), SPELLINGS, 1, 0.75):
            advice = f"did you mean {SPELLINGS[close[0]]}? If not, {advice}"
        if folded(name) in ("sum", "mean", "softmax", "crossentropy", "matmul", "dot", "norm"):
            advice = f"for matrices, give shapes with --shape; otherwise {advice}"
        raise Misread(token.at, f"{name} is no known function: {advice}.")

    def _refuse_glued(self, token: Token) -> None:
        """Beside x and y, the name xy is more likely a product than a third variable."""
        name = token.value
        if (
            not (2 <= len(name) <= 12 and name.isalnum())
            or names.is_letter(names.parts(name).stem)
            and names.parts(name).stem != name[:1] + name[1:]
            and names.parts(name).subscript
        ):
            return
        if names.is_letter(name) or not (product := self._pieces(name, whole=True)):
            return
        raise Misread(
            token.at,
            f"there is no value for {name}: did you mean {product}? "
            f"If {name} is one variable, give it a value or write {name[0]}_{name[1:]}.",
        )

    def _pieces(self, text: str, whole: bool = False) -> str:
        """The text as a product of known names and functions of them, if it is one."""
        if not whole and (names.key(text) in self.variables or text in ("e", "pi")):
            return text
        for cut in range(len(text) - 1, 0, -1):
            first, rest = text[:cut], text[cut:]
            if first in FUNCTIONS and (rest == "x" or names.key(rest) in self.variables):
                return f"{first}({rest})"
            known = names.key(first) in self.variables or first == "pi"
            if known and (others := self._pieces(rest)):
                return f"{first}*{others}"
        return ""

    # After parsing: calls are checked, and shorthand is written out

    def _noted(self, statement: Statement) -> Statement:
        """Remember the statement if it defines a function."""
        left = statement.sides[0]
        if not (statement.relations and isinstance(left, Apply) and left.op.startswith(_OWN)):
            return statement
        parameters = tuple(arg.name for arg in left.args if isinstance(arg, Name))
        if len(parameters) < len(left.args):
            return statement
        name = Name(left.op.removeprefix(_OWN), left.at)
        statement = replace(statement, sides=(name, *statement.sides[1:]), parameters=parameters)
        self.definitions.setdefault(name.name, statement)
        return statement

    def _resolved(self, tree: Tree) -> Tree:
        if isinstance(tree, Derivative) and tree.of is not None:
            return replace(tree, of=self._resolved(tree.of))
        if isinstance(tree, tuple):
            raise Misread(0, f"{tree[0]}= belongs in the brackets of a function.")
        if not isinstance(tree, Apply):
            return tree
        op = "*" if tree.op == "·" and not self.matrix else tree.op
        args = tuple([self._resolved(arg) for arg in tree.args])
        keywords = tuple([(key, self._resolved(value)) for key, value in tree.keywords])
        tree = Apply(op, args, keywords, tree.at)
        if op.startswith(_OWN):
            tree = self._written_out(tree)
        elif (
            op in FUNCTIONS
            or op in ("where", "piecewise")
            or op.startswith("log_")
            or op.endswith("'")
        ):
            tree = tree if op in self.foreign.values() else _checked(tree)
        if tree.size > 4 * MAX_NODES or tree.depth > 4 * MAX_DEPTH:
            limit = f"{MAX_NODES:,} nodes, nested {MAX_DEPTH} deep"
            raise Misread(getattr(tree, "at", 0), f"the formula is past the limit of {limit}.")
        return tree

    def _written_out(self, call: Apply) -> Tree:
        name = call.op.removeprefix(_OWN)
        definition = self.definitions.get(name)
        if definition is None or name in self._expanding or len(self._expanding) > MAX_DEPTH:
            raise Misread(call.at, f"{name} is defined by itself. Write it out without recursion.")
        if len(call.args) != len(definition.parameters) or call.keywords:
            raise Misread(call.at, f"call it as {name}({', '.join(definition.parameters)}).")
        self.called.add(name)
        self._expanding.append(name)
        try:
            body = self._resolved(definition.sides[1])
        finally:
            self._expanding.pop()
        self.definitions[name] = replace(definition, sides=(definition.sides[0], body))
        return substitute(body, dict(zip(definition.parameters, call.args, strict=True)))


@cache
def table_formula(function: str, text: str) -> Tree:
    """A formula from a function's entry in the table."""
    return Reader(FUNCTIONS[function].parameters).formula(text)


def put_in(function: str, text: str, args: Sequence[Tree]) -> Tree:
    """A formula from a function's entry in the table, at these arguments."""
    values = dict(zip(FUNCTIONS[function].parameters, args, strict=True))
    return substitute(table_formula(function, text), values)


def _checked(call: Apply) -> Tree:
    """A call in its one standard form, with the right number of arguments."""
    op, args, at = call.op, list(call.args), call.at
    if op in ("where", "piecewise"):
        return _cases(call)
    if op.endswith("'"):
        plain = _checked(replace(call, op=op[:-1])) if op[:-1] in FUNCTIONS else None
        if not isinstance(plain, Apply) or plain.op != op[:-1]:
            raise Misread(at, "write this derivative out.")
        return replace(plain, op=op)
    if op.startswith("log_") and op not in FUNCTIONS:
        op, args = "log", [*args, Reader().formula(op[4:])]
    if op == "log" and len(args) == 2:
        return Apply("/", tuple(Apply("log", (arg,), at=at) for arg in args), at=at)
    if op in ("max", "min", "logsumexp"):
        args = [item for arg in args for item in (arg.args if is_op(arg, "list") else [arg])]  # type: ignore[union-attr]
        if op == "logsumexp" and len(args) > 2:
            return Apply("log", (joined("+", [Apply("exp", (arg,)) for arg in args]),), at=at)
        while len(args) > 2:  # In pairs, which keeps the tree shallow.
            args = [joined(op, args[index : index + 2]) for index in range(0, len(args), 2)]
    if op == "clamp" and len(args) + len(call.keywords) == 2:
        op = "clamp_max" if "max" in dict(call.keywords) else "clamp_min"
    function = FUNCTIONS[op]
    args = _bound(replace(call, op=op, args=tuple(args)))
    if function.is_shorthand:
        return put_in(op, function.definition, args)
    return Apply(op, tuple(args), at=at)


def _bound(call: Apply) -> list[Tree]:
    """A call's arguments in order, keywords and defaults included."""
    function = FUNCTIONS[call.op]
    keywords = dict(call.keywords)
    args = list(call.args)
    for parameter in function.parameters[len(args) :]:
        if parameter in keywords:
            args.append(keywords.pop(parameter))
        elif function.default and parameter == function.parameters[-1]:
            args.append(table_formula(call.op, function.default))
    if keywords or len(args) != len(function.parameters):
        advice = f"call it as {call.op}({', '.join(function.parameters)})."
        if len(args) == 2 and isinstance(args[0], Number):
            advice += f" For a decimal comma, write {args[0].text}.{written(args[1])}."
        raise Misread(call.at, advice)
    return args


def _cases(call: Apply) -> Tree:
    """where(c, a, b), Piecewise((a, c), (b, True)) and LaTeX's cases, all as `where`."""
    if call.op == "where":
        if len(call.args) not in (2, 3) or call.keywords:
            raise Misread(call.at, "call it as where(condition, value, otherwise).")
        return call
    rest: tuple[Tree, ...] = ()
    for row in reversed(call.args):
        if not (isinstance(row, Apply) and row.op == "list" and len(row.args) in (1, 2)):
            raise Misread(call.at, "call it as Piecewise((value, condition), (value, True)).")
        value, *condition = row.args
        always = condition in ([], [Name("True")])
        rest = (value if always else Apply("where", (*condition, value, *rest), at=call.at),)
    if not rest:
        raise Misread(call.at, "there are no cases here.")
    return rest[0]


def _opens_call(token: Token) -> bool:
    return token.type == "_OPEN" and token.value != "{"


def _is_unknown_command(name: str) -> bool:
    command = re.match(r"\\([A-Za-z]+)(?:$|[_^'])", name)
    return bool(command) and not names.is_letter(names.parts(name).stem)


def _parameters(tokens: Sequence[Token], index: int) -> list[str]:
    """The a and b of `S(a, b) =`, if that is what starts at this index."""
    if not _opens_call(tokens[index + 1]) or names.parts(tokens[index].value).accents[-1:] == (
        "prime",
    ):
        return []
    end = index + 2
    while tokens[end].type in ("NAME", "_COMMA"):
        end += 1
    if tokens[end].type != "_CLOSE" or tokens[end + 1].type != "EQUALS":
        return []
    return [token.value for token in tokens[index + 2 : end] if token.type == "NAME"]


def _number(token: Token) -> Number:
    mantissa, _, power = token.value.lower().partition("e")
    if len(power) > 7 or len(mantissa) + abs(int(power or 0)) > MAX_DIGITS + 1:
        raise Misread(token.at, f"this number is past the limit of {MAX_DIGITS:,} digits.")
    text = token.value.replace("_", "").lower().removesuffix(".")
    return Number(Fraction(Decimal(text)), "0" + text if text.startswith(".") else text)


def _regrouped(tokens: list[Token], text: str) -> list[Token]:
    """Split, join or refuse the few tokens whose meaning depends on their neighbours."""
    result: list[Token] = []
    depth = skip = 0
    for index, token in enumerate(tokens):
        kind = token.type
        depth += (kind in OPENERS) - (kind in OPENERS.values())
        if index < skip:
            continue
        ahead = tokens[index + 1 : index + 5]
        shape = [following.value for following in ahead]
        if kind == "NAME" and depth and ahead[0].type == "EQUALS":  # axis=0
            token.type, skip = "KEYWORD", index + 2
        elif (
            kind == "NAME"
            and names.key(token.value) in ("where", "with")
            and not depth
            and not _opens_call(ahead[0])
        ):
            token.type = "_END"  # y = u^2 where u = 3x
        elif (
            kind == "NAME"
            and shape[:1] == ["["]
            and shape[2:3] == ["]"]
            and shape[1].isdigit()
            and folded(names.key(token.value)) not in SPELLINGS
        ):
            token.value, skip = f"{token.value}_{shape[1]}", index + 4  # x[0]
        elif (
            kind == "NAME"
            and token.value.endswith("'")
            and shape[:1] == ["("]
            and shape[2:3] == [")"]
            and ahead[1].type == "NAME"
            and folded(names.parts(token.value).stem) not in SPELLINGS
        ):
            skip = index + 4  # f'(x)
        elif kind == "ROOT" and shape[:1] == ["["]:
            token.type = "NTH_ROOT"
        elif kind == "D":
            token.value = "d" if text[token.at] == "d" else "partial"
            if shape[:2] == ["^", "2"] or shape == ["^", "{", "2", "}"]:
                token.type, skip = "D2", index + (3 if shape[1] == "2" else 5)
        elif (
            kind in ("NUMBER", "NAME")
            and result[-1].type == "FRACTION"
            and token.value.isalnum()
            and token.value[1:]
        ):
            result.append(Token(kind, token.value[0], token.at, token.at + 1))  # \frac12
            token.value = token.value[1:]
            token.type = "NUMBER" if token.value[0].isdigit() else "NAME"
        elif kind == "NUMBER":
            _refuse_unclear_number(result[-3:], token, ahead[0])
        result.append(token)
    return result


def _refuse_unclear_number(before: Sequence[Token], number: Token, after: Token) -> None:
    if after.type == "NUMBER" and before[-1].type not in ("POWER", "FRACTION"):
        raise Misread(after.at, "two numbers in a row. Join their digits, or put * between them.")
    sign = before[-1].value if before[-1].type == "SIGN" else ""
    power = [token.value for token in (before[:-1] if sign else before)][-2:]
    if power in (["e", "^"], ["e", "**"]) and after.type == "NAME" and after.at == number.end:
        exponent = sign + number.value
        readings = f"e^({exponent}*{after.value}) or e^({exponent})*{after.value}"
        raise Misread(after.at, f"this is ambiguous: write {readings}.")


def _unexpected(token: Token, text: str) -> tuple[int, str]:
    if token.type == "_END":
        return token.at, "the formula ends too early. Something is missing here."
    shown = text[token.at : token.end]
    return token.at, f"{shown} cannot stand here. Is something missing before it?"
