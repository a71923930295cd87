"""Hints for typical student input, in a real kernel that is configured as by `nbsim start`."""

import os

import nbformat
import pytest
from jupyter_client.manager import start_new_kernel

from nbsim.classroom.launcher import build_jupyter_environment

PRELUDE = """
%xmode Minimal
import math
import numpy as np
from unittest import mock
from nbsim import Body, System, length
from nbsim.constants import AU, DAY, G, HOUR, KM, YEAR
x, r, mass, arrow = 2, 3.0, 5.0, np.array([3.0, 4.0])
earth = Body("Earth", 6e24)
def speed(mass, r):
    return (G * mass / r) ** 0.5
def silent(r):
    r * 2
def unfinished(r):
    return ...
"""


class Kernel:
    def __init__(self, directory, **variables):
        environment = os.environ | variables | {"IPYTHONDIR": str(directory / "ipython")}
        environment |= build_jupyter_environment(environment)
        self.manager, self.client = start_new_kernel(env=environment, cwd=str(directory))

    def __enter__(self):
        return self

    def __exit__(self, *exception_info):
        self.client.stop_channels()
        self.manager.shutdown_kernel(now=True)

    def run_cell(self, code):
        """Return the cell's output, except its error, whose name is stored in `self.error_name`."""
        messages = []
        reply = self.client.execute_interactive(
            code, output_hook=messages.append, timeout=300, allow_stdin=True, stop_on_error=False
        )
        self.error_name = reply["content"].get("ename")
        contents = [
            message["content"] for message in messages if message["content"].get("name") != "stderr"
        ]
        self.html = "".join(content.get("data", {}).get("text/html", "") for content in contents)
        return "\n".join(
            filter(
                None,
                (
                    content.get("text") or content.get("data", {}).get("text/plain")
                    for content in contents
                ),
            )
        )


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    with Kernel(tmp_path_factory.mktemp("hints")) as kernel:
        kernel.run_cell(PRELUDE)
        yield kernel


# Each invalid source, and the equivalent valid line that the hint must suggest.
SYNTAX_FIXES = {
    "a = 7x10^22": "a = 7e22",
    "a = 7 x 10^22": "a = 7e22",
    "a = 7.35X10**22": "a = 7.35e22",
    "a = 6×10²⁴": "a = 6e24",
    "a = 6.67 × 10⁻¹¹": "a = 6.67e-11",
    "a = 6.67·10^(−11)": "a = 6.67e-11",
    "a = 6 e24": "a = 6e24",
    "a = 6e^24": "a = 6e24",
    "a = 6×10²⁴ kg": "a = 6e24",
    "a = 5,97 x 10^24": "a = 5.97e24",
    "a = (-1AU, 0)": "a = (-1 * AU, 0)",
    "a = (−1 au, 0)": "a = (-1 * AU, 0)",
    "a = 30 km": "a = 30 * KM",
    "a = 30km/s": "a = 30 * KM",
    "a = 100 km/h": "a = 100 * KM / HOUR",
    "a = 9.8 m/s^2": "a = 9.8",
    "a = 9.8 m/s²": "a = 9.8",
    "a = 6e24kg": "a = 6e24",
    "a = 365 days": "a = 365 * DAY",
    "a = 2 years": "a = 2 * YEAR",
    "a = 1,5 AU": "a = 1.5 * AU",
    "a = 384,400 km": "a = 384_400 * KM",
    "a = 384 400 * KM": "a = 384_400 * KM",
    "a = 1,050": "a = 1_050",
    "Body('A', mass=1,024e26)": "Body('A', mass=1.024e26)",
    "a = AU / 30 km/s": "a = AU / (30 * KM)",
    "a = G * mass / 2r": "a = G * mass / (2 * r)",
    r'a = load("C:\Users\ann\moons.csv")': 'a = load("C:/Users/ann/moons.csv")',
    "a = 05": "a = 5",
    "a = 45°": "a = 45",
    "a = Body('A', mass=1,5)": "a = Body('A', mass=1.5)",
    "a = Body('30 km', 2 kg, (1,5))  # 2x": "a = Body('30 km', 2, (1,5))  # 2x",
    "a = Body(“Moon”, 7e22)": 'a = Body("Moon", 7e22)',
    "a = ‘loops’": "a = 'loops'",
    "a = 2x": "a = 2 * x",
    "a = 2r + 1": "a = 2 * r + 1",
    "a = 2G / r^2": "a = 2 * G / r**2",
    "def f():\n    return F = 2 * r": "return 2 * r",
    "a = (x + 1)r": "a = (x + 1) * r",
    "a = 3 x 4": "a = 3 * 4",
    "a = mass x r": "a = mass * r",
    "a = mass ÷ r²": "a = mass / r**2",
    "a = ½ * mass": "a = 0.5 * mass",
    "a = √(G * mass)": "a = np.sqrt(G * mass)",
    "a = √2": "a = np.sqrt(2)",
    "a\xa0= 3": "a = 3",
    "a = （1，2）": "a = (1,2)",
    "a = x ≤ 3": "a = x <= 3",
    "a = x => 3": "a = x >= 3",
    "a = x > 1 && r > 1": "a = x > 1 and r > 1",
    "moon mass = 7e22": "moon_mass = 7e22",
    "2 * r = a": "a = 2 * r",
    "print 'hello'": "print('hello')",
    "if x = 3:\n    pass": "if x == 3:",
    "if x > 3\n    pass": "if x > 3:",
    "If x > 3:\n    pass": "if x > 3:",
    "for n in range(3)  # thrice\n    pass": "for n in range(3):",
    "def f(r)\n    return r": "def f(r):",
    "def f(r):\n    Return r": "return r",
    "def f(m):\n    return 2m": "return 2 * m",
    "if x:\n    pass\nelse if r:\n    pass": "elif r:",
    "a = Body(\n    'A',\n    mass=6e24 kg,\n)": "mass=6e24,",
    "draw([earth] extent=AU)": "draw([earth], extent=AU)",
    "Body('A' mass=1)": "Body('A', mass=1)",
    "guess = it falls in": 'guess = "it falls in"',
    "I think that it falls.": "# I think that it falls.",
    "a = 2 km\nb = 3 km": "a = 2 * KM",
}


@pytest.mark.parametrize("source", SYNTAX_FIXES)
def test_syntax_error_hint_suggests_valid_line(kernel, source):
    output = kernel.run_cell(source)
    assert kernel.error_name == "SyntaxError"
    assert output.endswith(f"Did you mean this?\n    {SYNTAX_FIXES[source]}")


ERROR_HINTS = {
    "Body('Venus', mass=4.867*10^24)": "Type:\n    Body('Venus', mass=4.867e24)",
    "AU^2": "AU**2",
    "G * mass / r^2": "G * mass / r**2",
    "a = 6.67 * 10^-11": "Type:\n    a = 6.67e-11",
    "2.0^3*10^2": "2.0**3*10**2",
    "arrow^2": "arrow**2",
    "print(f'{r^2}')": "print(f'{r**2}')",
    "2(x+1)": "put a *",
    "(x+1)(x+2)": "put a *",
    "G(mass / r)": "put a *",
    "(1, 0) * AU": "np.array([x, y])",
    "a = 1,5\na * AU": "1.5, not 1,5",
    "'30' * KM": "is text",
    "speed * 2": "Call it",
    "speed[1, 2]": "round brackets",
    "speed(1)": "mass, r",
    "silent(1) * 2": "has no return",
    "unfinished(1) * 2": "unfinished still has ...",
    "a = ...\na * 2": "still has ...",
    "earth / 2": "earth is a whole body",
    "earth.Mass": "Did you mean mass,",
    "earth.postion": "Did you mean position,",
    "earth.mass()": "leave the brackets off",
    "speed(mas=1, r=2)": "Did you mean mass",
    "range(YEAR / DAY)": "whole numbers",
    "math.sqrt(arrow)": "np.sqrt",
    "a = np.zeros(3)\narrow + a": "2 components",
    "a = np.array([1, 2])\na += arrow": "a = a + b",
    "a = [].append(1)\na.append(2)": "gives nothing back",
    "1 / (r - r)": "divides by zero",
    "def f(n):\n    return f(n)\nf(1)": "f calls itself",
    "def f():\n    total += 1\nf()": "before it has given total a value",
    "if x: r(2)": "put a *",
    "a = 1; a(2)": "put a *",
    "a = np.zeros((2, 3))\n2 * earth.position + a[0, :]": "2 components",
    "a = System([earth])\na['Earth'] * 2": "is a whole body",
    "a = System([earth])\na.positions(0)": "leave the brackets off",
    "Earth": "Did you mean earth,",
    "30 * km": "Did you mean KM,",
    "Print(1)": "Did you mean print,",
    "print(true)": "Did you mean True,",
    "lenght(arrow)": "Did you mean length,",
    "sqrt(2)": "**0.5",
    "2 * pi * r": "np.pi",
    "2 * π * r": "np.pi",
    "cos(1)": "np.cos",
    "guess = loops": "quotes",
    "plt.plot([1])": "import matplotlib.pyplot as plt",
    "animate(earth)": "from nbsim import animate",
    "2 * SUN_MASS": "from nbsim.constants import SUN_MASS",
    "2 * moon_mass": "Did you mean MOON_MASS,",
    "if x:\nx = 1": "spaces at the start of line 2",
    "a = (1 + (2 * 3)": "more of ( than of )",
    "a = 1 + 2)": "more of ) than of (",
    "a = 'loops\"": "same quote",
    "a = (AU 0)": "To list things, put a comma",
    "a = 5 tonnes": "If that is a unit",
    "a = 5tonnes": "If that is a unit",
    "a = G mass / r^2": "To multiply, put a *",
    "x r = arrow\nx * r": "To list things, put a comma",
    "guess = 90%": '"90%" for a choice',
    **{f"guess = {word}": f'guess = "{word}"' for word in ("none", "one", "later", "year")},
    "print(later)": 'put it in quotes: "later"',
    "body('A', 1)": "Did you mean Body,",
    "body = earth\nbody('A', 1)": "Did you mean Body,",
    "[earth, earth] + earth": "Write [earth]",
    "def f(r):\n    a = r\nreturn a": "start of line 3.",
    "def f(r):\n    a = r\nb = a\n    return b": "start of line 3.",
    "def f(span):\n    pass\nb = 2 * span": "span exists only inside f",
    "a = r < 0 and >= 0": "Put a name before >=",
    "a = r < 0 & r >= 0": "write and in place of &",
    "def f(a):\n    min = min(a)\nf([1])": "hides the function",
    "def f(length):\n    return length(arrow)\nf(1)": "hides the function",
    "from nbsim import simulate\na = simulate([earth], 1)\na['Earth'] / AU": "is a whole body",
    "Body(name=venus)": 'put it in quotes: "venus"',
    "System([earth])[venus]": 'put it in quotes: "venus"',
    "sun_acceleration = 1\n2 * sun_accelaration": "Did you mean sun_acceleration,",
    "print(Earth)": 'Or is it the text "Earth"',
    "print(nbody.time)": "Check the spelling",
    "Earth.mass": "Did you mean earth,",
    "a = ...7e22": "Take out the ...",
}


@pytest.mark.parametrize("source", ERROR_HINTS)
def test_error_is_kept_and_gets_one_hint(kernel, source):
    output = kernel.run_cell(source)
    assert kernel.error_name and ERROR_HINTS[source] in output
    assert output.count("Hint.") == 1


@pytest.mark.parametrize(
    "source",
    [
        "raise TypeError('unsupported operand type(s) for ^')",
        "{1} ^ [2]",
        "int('many')",
        "earth.nothing_like_it",
        "Body('A', mass=-1)",
        "a = = 3",
        "import no_such_module",
        "[][0]",
    ],
)
def test_error_without_evidence_gets_no_hint(kernel, source):
    assert kernel.run_cell(source) == "" and kernel.error_name


@pytest.mark.parametrize(
    ("known_name", "typed_name"),
    [
        ("sun_acceleration", "acceleration"),
        ("sun_acceleration", "moon_acceleration"),
        ("x_momentum", "momentum"),
        ("impulse", "impulse_2"),
    ],
)
def test_other_variable_is_not_suggested_as_spelling(kernel, known_name, typed_name):
    output = kernel.run_cell(f"{known_name} = 1\n2 * {typed_name}")
    assert "Hint." in output and "Did you mean" not in output


@pytest.mark.parametrize("expression", ["Q/mass", "-Q", "Q[0]", "Q(1)", "Q.mass", "(Q, 0)"])
def test_quotes_are_not_suggested_for_part_of_expression(kernel, expression):
    output = kernel.run_cell(f"a = {expression}")
    assert "Q has no value" in output and "quotes" not in output


SILENT_MISTAKE_HINTS = {
    "a = 6*10^24": "6*10^24 is 36. Type:\n    a = 6e24",
    "a = Body('A', mass=6 * 10^24)": "6 * 10^24 is 36",
    "a = 10^-3": "10**-3",
    "a = 2^10": "2^10 is 8",
    "a = x^2 + x^2": "x**2 + x**2",
    "a = 10^x": "10**x",
    "def f(r):\n    return G / r^2": "Type:\n    return G / r**2",
    "a = 150,000,000": "150_000_000",
    "a = (1,000 * KM, 0)": "(1_000 * KM, 0)",
    "a = 1,5 * AU": "1.5 * AU",
    "a = 1,989e30": "1.989e30",
    "a = 384,400 * KM": "384_400 * KM",
    "def f(r):\n    return r\n    check('id', f)": "This line is inside f",
}


@pytest.mark.parametrize("source", SILENT_MISTAKE_HINTS)
def test_silent_mistake_gets_hint(kernel, source):
    assert SILENT_MISTAKE_HINTS[source] in kernel.run_cell(source) and not kernel.error_name


@pytest.mark.parametrize(
    "source",
    [
        *["a = x ^ 1", "a = x ^ x", "a = x ^ 0xFF", "a = 0b101 ^ 0b11", "a = x ^ 42", "a = 1 ^ 0"],
        *["a = bin(5 ^ 3)", "a = (x >> 1) ^ 2", "a = {1} ^ {2}", "a = (x > 1) ^ (r > 2)"],
        *["a = True ^ False", "a = 1\na ^= 2", "a = '6*10^24'  # 10^3", "a = (100,200)", "a = 1,0"],
        *["flags = 1\na = flags ^ 2", "%who_ls nothing\npass"],
    ],
)
def test_valid_code_gets_no_hint(kernel, source):
    assert kernel.run_cell(source) == "" and not kernel.error_name


def test_hint_escapes_html(kernel):
    kernel.run_cell("a = '<img src=x>', 2 km")
    assert "&lt;img" in kernel.html and "<img" not in kernel.html


def test_kernel_imports_nbsim_only_when_hint_is_needed(tmp_path):
    (tmp_path / "own.py").write_text("mine = 1")
    with Kernel(tmp_path, PYTHONSTARTUP=str(tmp_path / "own.py")) as kernel:
        kernel.run_cell("import sys")
        query = "mine, [n for n in [*sys.modules, *globals()] if 'nbsim' in n or n == 'numpy']"
        assert kernel.run_cell(query) == "(1, [])"
        for _ in range(2):
            assert kernel.run_cell("a = 6*10^24").count("is 36") == 1


def test_undefined_name_is_traced_to_defining_cell(tmp_path):
    cells = ["from nbsim.constants import *", "moon = 7x10^22", "2 * AU", "moon", "sun", "sun = 1"]
    notebook_path = tmp_path / "lesson.ipynb"
    nbformat.write(
        nbformat.v4.new_notebook(cells=[*map(nbformat.v4.new_code_cell, cells)]), notebook_path
    )
    with Kernel(tmp_path, JPY_SESSION_NAME=str(notebook_path)) as kernel:
        assert "run this cell and all above it" in kernel.run_cell("2 * AU")
        assert "Did you mean AU," in kernel.run_cell("2 * au")
        kernel.run_cell(cells[1])
        assert "mend the cell that starts with this line:\n    moon = 7x" in kernel.run_cell("moon")
        assert "later cell" in kernel.run_cell("sun")
        assert "import numpy as np" in kernel.run_cell("np.zeros(2)")


SPEED_CELL = """\
def circular_speed(star_mass, distance):
    return {}
check("launch.speed", circular_speed)"""


def run_unwrapped(kernel, code):
    return " ".join(kernel.run_cell(code).split())


@pytest.mark.parametrize(
    ("name", "line", "restoring_line"),
    [
        ("length", "length = length(arrow)", "from nbsim import length"),
        ("G", "G = 9.81", "from nbsim.constants import G"),
        ("abs", "abs = abs(-3)", "del abs"),
    ],
)
def test_replaced_name_is_reported_and_restored(kernel, name, line, restoring_line):
    cell = SPEED_CELL.format("abs(G * star_mass / length((distance, 0))) ** 0.5")
    assert "Right." in kernel.run_cell(f"from nbsim import check\n{cell}")
    for output in run_unwrapped(kernel, line), run_unwrapped(kernel, cell):
        assert f"{name} has been replaced by the line `{line}`" in output
        assert output.endswith(restoring_line)
    assert kernel.run_cell(restoring_line) == ""
    assert "Right." in kernel.run_cell(cell)


def test_caret_in_checked_function_gets_one_hint_with_whole_line(kernel):
    cell = SPEED_CELL.format("(G * star_mass / distance)^2")
    output = kernel.run_cell(f"from nbsim import check\n{cell}")
    assert output.count("does not mean a power") == 1
    assert "instead:\n    return (G * star_mass / distance)**2" in output


def test_call_of_replaced_function_names_it(kernel):
    kernel.run_cell("def area(r):\n    return r * r")
    kernel.run_cell("area = area(2)")
    output = kernel.run_cell("area(3)")
    assert "`area = area(2)`" in output and "the cell that first made it" in output


def test_rounded_constant_gets_no_hint(kernel):
    assert kernel.run_cell("G = 6.67e-11") == kernel.run_cell("from nbsim.constants import G") == ""


def test_check_leads_to_cause_outside_answer(tmp_path):
    answer_cell = SPEED_CELL.format("math.sqrt(G * star_mass / distance)")
    sources = ["from nbsim import check", "a = 7x10^22", "from nbsim.constants import G"]
    cells = [*map(nbformat.v4.new_code_cell, [*sources, answer_cell])]
    nbformat.write(nbformat.v4.new_notebook(cells=cells), tmp_path / "lesson.ipynb")
    with Kernel(tmp_path, JPY_SESSION_NAME=str(tmp_path / "lesson.ipynb")) as kernel:
        kernel.run_cell(sources[0])
        assert kernel.run_cell(answer_cell).endswith("of the cell:\n    import math\n")
        kernel.run_cell("import math")
        kernel.run_cell(sources[1])
        output = kernel.run_cell(answer_cell)
        assert "Cannot check." in output and "this line:\n    a = 7x10^22" in output
        assert f'href="#cell-id={cells[1].id}"' in kernel.html


@pytest.mark.parametrize(
    ("body", "expected_text"),
    [
        ("exit()", "close Python"),
        ("quit(1)", "close Python"),
        ("return float(input('Mass?'))", "Take out input"),
        ("return mine(a, b)", "mine calls itself"),
        ("while True: print('again')", "function mine takes too long"),
    ],
)
def test_kernel_survives_check_of_misbehaving_function(kernel, body, expected_text):
    output = kernel.run_cell(
        "from nbsim import check\nfrom nbsim.runtime.timeouts import limit_call_time as limit\n"
        f"def mine(a, b):\n    {body}\n"
        "with mock.patch('nbsim.checks.calling.limit_call_time', lambda: limit(0.3)):\n"
        "    check('launch.speed', mine)"
    )
    assert (
        expected_text in " ".join(output.split()) and len(output) < 1000 and not kernel.error_name
    )
    assert kernel.run_cell("x") == "2"


def test_rerun_backs_up_overwritten_file(kernel, tmp_path):
    format_save_cell = "for kg in {}: System([Body('A', kg)]).save('mine.csv')".format
    kernel.run_cell(f"__import__('os').chdir({str(tmp_path)!r})")
    for _ in range(2):
        kernel.run_cell(format_save_cell([1]))
    original_content = (tmp_path / "mine.csv").read_bytes()
    assert not (tmp_path / "earlier").exists()
    kernel.run_cell(format_save_cell([2, 3, 4]))
    assert "earlier/mine-1.csv" in kernel.html
    assert [file.read_bytes() for file in (tmp_path / "earlier").iterdir()] == [original_content]
    assert (tmp_path / "mine.csv").read_bytes() != original_content


def test_undefined_name_treated_as_automagic_gets_hint(kernel):
    kernel.run_cell("globals().pop('load', None), globals().pop('run', None)")
    assert "from nbsim import load" in kernel.run_cell('load("planets.csv")')
    assert "any cell that makes run" in kernel.run_cell('run["Earth"].speed')
    assert "Hint" not in kernel.run_cell("%run missing.py")


COUNTING_CLASS = """
import functools
calls = []
class Counter:
    def count(self, *arguments):
        calls.append(1)
    value = property(count)
    __getitem__ = __neg__ = __rmul__ = count
    def __getattr__(self, name):
        return self.count()
    @functools.cached_property
    def cached(self):
        return self.count()
counter = Counter()
"""


@pytest.mark.parametrize(
    ("expression", "expected_count"),
    [
        ("counter.value", 1),
        ("[counter][0].value", 1),
        ("counter.missing", 1),
        ("counter[0]", 1),
        ("(-counter)", 1),
        ("(2 * counter)", 1),
        ("(None if x else counter.cached())", 0),
    ],
)
def test_hint_does_not_execute_user_code(kernel, expression, expected_count):
    kernel.run_cell(COUNTING_CLASS)
    kernel.run_cell(f"{expression} * 2")
    assert kernel.error_name == "TypeError"
    assert kernel.run_cell("len(calls)") == str(expected_count)
