"""A check's dependencies compute the same result as the whole lesson."""

import ast
import random

import pytest

from nbsim.checks.dependencies import find_dependencies

PRELUDE = """
import random
from types import SimpleNamespace
rng = random.Random(1)
a, b, c = 1, 2, 3
rows, body = [1, 2, 3, 4], SimpleNamespace(mass=5)
bodies = [SimpleNamespace(mass=6)]
def f(): return 7
def g(): return 8
"""
LINE_TEMPLATES = [
    "{x} = {y} + {n}",
    "{x} += {n}",
    "{x}, {y} = {y}, {n}",
    "{x}: float = {n}",
    "if {y} % 2: {x} = {n}",
    "for {x} in range({y} % 3): {z} = {z} + {x}",
    "while {x} > 50: {x} -= 7",
    "try: {x} = 10 // ({y} % 2)\nexcept ZeroDivisionError: {z} = {n}",
    "{x} = sum([{y} * {z} for {y} in rows])",
    "{x} = ({y} := {n}) + 1",
    "def f(): return {x} + {n}",
    "def f({x}={y}): return {x} + {z}",
    "def g(): return f() + {x}",
    "g = lambda: {x} - f()",
    "g = f",
    "{x} = f()",
    "{x} = g()",
    "rows.append({x})",
    "rows[0] = {x}",
    "rows.append({n}); {x} = rows.pop(0)",
    "rows = [{x}, {n}]",
    "{x} = sum(rows)",
    "body.mass += {x}",
    "{x} = body.mass + bodies[0].mass",
    "for one in bodies: one.mass = {x}",
    "def grow(it): it.mass += {x}\ngrow(body)",
    "def grow(n, it): it.mass += n\ngrow({x}, body)",
    "def grow(m, n, it): it.mass += n\ngrow(*[{x}, {y}], body)",
    "def note(): rows.append({n})\nnote()",
    "def count():\n global {x}\n {x} += 1\ncount()",
    "{x} = rng.randint(0, 99)",
    "{x} = [rng.randint(0, 99) for _ in rows][0]",
]


def execute_statements(statements):
    namespace = {}
    exec(compile(ast.Module(statements, []), "lesson", "exec"), namespace)
    return namespace["result"]


def slice_statements(code):
    statements = ast.parse(code).body
    return [
        *(statements[i] for i in find_dependencies(len(statements) - 1, statements)),
        statements[-1],
    ]


def test_slice_of_random_program_gives_same_result():
    rng, kept_fractions = random.Random(0), []
    for _ in range(300):
        lines = [
            line.format(n=rng.randrange(99), **{key: rng.choice("abc") for key in "xyz"})
            for line in rng.choices(LINE_TEMPLATES, k=12)
        ]
        result_expression = rng.choice(["a", "f()", "g()", "rows", "body.mass"])
        code = "\n".join([PRELUDE, *lines, f"result = {result_expression}"])
        all_statements, kept_statements = ast.parse(code).body, slice_statements(code)
        assert execute_statements(kept_statements) == execute_statements(all_statements), code
        kept_fractions.append(len(kept_statements) / len(all_statements))
    assert sum(kept_fractions) / len(kept_fractions) < 0.5


@pytest.mark.parametrize(
    "line",
    [
        "animate(simulate(system))",
        "film = animate(simulate(system))",
        "system.save('mine.csv')",
        "print(system)",
        "for body in system: print(body)",
        "def show(system): draw(system)\nshow(system)",
        "def plot(ax, system): ax.plot(system)\nplot(ax, system)",
    ],
)
def test_slice_excludes_output_statements(line):
    assert len(slice_statements(f"system = start()\n{line}\nresult = system")) == 2
