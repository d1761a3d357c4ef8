"""Derivatives of a chain of lines like f2 = sin(f1) + f1*cos(f1)/2."""

POINT = 0.5


def program(lines):
    return "\n".join(f"f{k + 1} = sin(f{k}) + f{k}*cos(f{k})/2" for k in range(lines))


def line(f):
    import sympy

    return sympy.sin(f) + f * sympy.cos(f) / 2


def chalkgrad_steps():
    import chalkgrad

    report = chalkgrad.derive(program(2000), mode="reverse")
    return report.render("latex"), lambda: [
        node.partial(*node.parents) for node in report.result.graph.nodes
    ]


def sympy_steps():
    import sympy

    f = sympy.symbols("f:2001", real=True)
    rules = [sympy.diff(line(f[k]), f[k]) for k in range(2000)]
    steps = [
        rf"\bar f_{{{k}}} &= \bar f_{{{k + 1}}} \left({sympy.latex(rules[k])}\right)"
        for k in reversed(range(2000))
    ]
    return "\\\\\n".join(steps), lambda: rules


def chalkgrad_gradient():
    import chalkgrad

    return chalkgrad.derive(program(10), at={"f0": POINT}).data()["gradient"]["f0"]


def sympy_gradient():
    import sympy

    x = f = sympy.Symbol("f0")
    for _ in range(10):
        f = line(f)
    return sympy.lambdify(x, sympy.diff(f, x), "math", cse=True, docstring_limit=0)(POINT)


def digest(result):
    """The gradient; or for steps, the value of every hundredth local rule."""
    if isinstance(result, float):
        return [result]
    import sympy

    from calc.symbolic import to_sympy

    rules = [r if isinstance(r, sympy.Expr) else to_sympy(r) for r in result[1]()[::100]]
    return [float(rule.subs(dict.fromkeys(rule.free_symbols, POINT))) for rule in rules]
