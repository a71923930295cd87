"""Hints for mathematics that is typed as on paper.

Some of it is a syntax error, such as `(-1AU, 0)` or `6×10²⁴`. Each rewrite of such a line is a
guess, and is suggested only if the line compiles with it and does not without it.

The rest is valid Python with the wrong value: `6*10^24` is 36, and `1,000` is a tuple.
"""

import ast
import contextlib
import itertools
import keyword
import re
import unicodedata
import warnings
from collections.abc import Callable, Collection, Iterator
from functools import partial
from typing import Any, NamedTuple

from nbsim import constants
from nbsim.hints.failure import format_node
from nbsim.hints.hint import Hint

_STRING_OR_COMMENT = re.compile(r"""((?:(?<!\w)[rfb]{1,2})?(?:"[^"]*"|'[^']*')|#.*)""")
_NUMBER = r"(?<![\w.])(?>(?:\d[\d_]*\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)"
_NAME = rf"(?!(?:{'|'.join(keyword.kwlist)})\b)[^\W\d]\w*+"
_OPERAND_END = rf"({_NUMBER}|(?<!\w){_NAME}|[)\]])"
_SCIENTIFIC_NOTATION = re.compile(
    r"(?<![\w.])(\d+\.?\d*) *\* *10 *\^ *(?:([-+]?\d+)|\(([-+]?\d+)\))(?![\w.])"
)
_GROUPED_DIGITS = re.compile(r"(?<![\w.])[1-9]\d{0,2}(,\d{3})+(?![\de])")
_POWER_OF_TEN = r"(?<![\w.])10 \^"
# n ^ 1 and key ^ 42 are typical uses of xor.
_SMALL_POWER = r"\^ (2|3|-2)\b(?!\.)|(?<![\w.])([2-9]|\d\d+) \^ -?([2-9]|\d\d)\b(?!\.)"
_BITWISE_CODE = re.compile(
    r"[&|~]|<<|>>|\b(0[xbo][\da-f_]+|bin|hex|ord|chr|xor|bits?|flags?|mask)\b", re.I
)
_ASCII_SYMBOLS = str.maketrans(
    dict.fromkeys("×·⋅∙∗", "*")
    | dict.fromkeys("−–—", "-")
    | dict.fromkeys("\u200b\ufeff", "")
    | {"÷": "/", "≤": "<=", "≥": ">=", "≠": "!=", "½": "0.5", "¼": "0.25", "¾": "0.75"}
)
# The constant for each unit: "" for an SI unit, which needs none, and None if nbsim has none.
_UNIT_CONSTANTS = {
    **dict.fromkeys(["m", "metres", "meters", "kg", "s", "sec", "seconds", "n", "j"], ""),
    **{
        name.lower() + plural: name
        for name in dir(constants)
        if name.isupper()
        for plural in ("", "s")
    },
    "min": "MINUTE",
    "h": "HOUR",
    "hr": "HOUR",
    "yr": "YEAR",
    "ly": "LIGHT_YEAR",
    "g": None,
}

# By pattern: mistakes that have several possible fixes, so that none is suggested.
_SYNTAX_DESCRIPTIONS = {
    "[\"']": "Text needs the same quote at each end.",
    r"(?<!\.)\.\.\. *[\w(]|[\w)] *\.\.\.": "Take out the ... too. Your answer goes in its place.",
    r"\b(and|or) *([<>]=?|[=!]=)": r"Each side of \1 is a whole comparison. Put a name before \2.",
    rf"({_NUMBER}) *% *(?:$|[*,)])": r'% is not per cent. Write \1 / 100, or "\1%" for a choice.',
    r"\d,0\d": "For decimals, use a point, not a comma.",
    rf"\0 +(?:{_NAME}|\d)|{_OPERAND_END} +\0": "A comma is missing beside the text in quotes.",
    rf"{_OPERAND_END} +({_NAME}|{_NUMBER})|({_NUMBER})({_NAME})": (
        r"Nothing joins \1\3 to \2\4. To list things, put a comma between. To multiply, put a *. "
        "If that is a unit, change the number to metres, kg or seconds, and drop it."
    ),
}


class _Rewrite(NamedTuple):
    """A regular-expression substitution that fixes one mistake, and the message for it."""

    message: str
    pattern: str
    replacement: str | Callable[[re.Match[str]], str]
    is_unconditional: bool = False  # the line may compile without it, but with the wrong meaning


def is_xor(node: ast.AST) -> bool:
    """Return whether `node` is an operation with ^."""
    return isinstance(getattr(node, "op", None), ast.BitXor)


def replace_carets(code: str) -> str:
    """Rewrite each ^ in `code` as **, or as e notation where it is a power of ten."""

    def format_number(match: re.Match[str]) -> str:
        is_exponent = code[: match.start()].rstrip(" -").endswith(("^", "**"))
        return match[0] if is_exponent else f"{match[1]}e{match[2] or match[3]}"

    return _SCIENTIFIC_NOTATION.sub(format_number, code).replace("^", "**")


def rewrite_caret_lines(node: Any, source: str) -> str:
    """Return the whole lines of `source` that `node` spans, with each ^ replaced."""
    segment = format_node(node, source)  # replaced separately, since it may be in an f-string
    return "\n    ".join(
        _transform_code(replace_carets, line).replace(segment, replace_carets(segment)).strip()
        for line in source.split("\n")[node.lineno - 1 : node.end_lineno]
    )


def explain_syntax_error(source: str, namespace: Collection[str]) -> list[Hint]:
    """Return a hint for the first syntax error in `source`, given the names already defined."""
    lines = source.split("\n")
    error = _find_syntax_error(lines)
    if error is None or not error.lineno or error.lineno > len(lines):
        return []
    bindings = " ".join(re.findall(r"def .*|for .* in |[\w, ]+(?==)", source))
    rewrites = _make_rewrites({*namespace, *re.findall(r"\w+", bindings)}, source)
    hints = itertools.chain(
        _explain_indentation(lines, error),
        # Python may report the line where a bracket closes, or the line before the mistake.
        *(
            _fix_line(lines, number, error.lineno, rewrites)
            for number in (error.lineno, error.lineno + 1, error.lineno - 1)
            if 0 < number <= len(lines)
        ),
        _describe_syntax_error(lines, error.lineno),
    )
    return [*itertools.islice(hints, 1)]


def find_silent_mistakes(source: str) -> list[Hint]:
    """Return a hint for the first misused caret, misused comma and unreachable check."""
    expressions = [
        child
        for node in ast.walk(ast.parse(source))
        for child in ast.iter_child_nodes(node)
        if isinstance(node, ast.stmt) and isinstance(child, ast.expr)
    ]
    first_hints = (
        next((hint for expression in expressions for hint in rule(expression, source)), None)
        for rule in (_explain_caret, _explain_comma, _explain_indented_check)
    )
    return [hint for hint in first_hints if hint]


def _explain_indentation(lines: list[str], error: Any) -> Iterator[Hint]:
    """Yield a hint that names the lines, if any, whose indentation alone causes `error`."""
    numbers = [
        index + 1
        for index, line in list(enumerate(lines))[: error.lineno][-12:]
        if not all(
            _find_syntax_error([*lines[:index], " " * width + line.lstrip(), *lines[index + 1 :]])
            for width in range(17)
        )
    ]
    if numbers or isinstance(error, IndentationError):
        subject = f"line {' or '.join(map(str, numbers))}" if numbers else "each line"
        yield Hint(
            f"Look at the spaces at the start of {subject}. After a line that ends with a colon, "
            "such as a def, the lines that belong to it start four spaces further in, all level."
        )


def _find_syntax_error(lines: list[str]) -> SyntaxError | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            compile("\n".join(lines), "cell", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
    except SyntaxError as error:
        return error
    return None


def _transform_code(transform: Callable[[str], str], line: str) -> str:
    """Apply `transform` to the parts of `line` outside strings and comments."""
    parts = _STRING_OR_COMMENT.split(line)
    parts[::2] = map(transform, parts[::2])
    return "".join(parts)


def _transliterate_match(match: re.Match[str]) -> str:
    text = match[0].translate(_ASCII_SYMBOLS)
    return unicodedata.normalize("NFKC", text).translate(_ASCII_SYMBOLS)


def _make_rewrites(defined_names: Collection[str], source: str) -> list[_Rewrite]:
    """Return the rewrites, in the order in which they are tried."""

    def convert_unit(match: re.Match[str]) -> str:
        number, unit, per_unit = match.groups()
        factor = _UNIT_CONSTANTS.get(unit.lower())
        divisor = _UNIT_CONSTANTS.get((per_unit or "s").lower())
        if factor is None or divisor is None or (unit in defined_names and unit != factor):
            return match[0]
        quantity = number + (factor and f" * {factor}") + (divisor and f" / {divisor}")
        is_denominator = match.string[: match.start()].rstrip().endswith("/")
        return f"({quantity})" if is_denominator and quantity != number else quantity

    def join_words(match: re.Match[str]) -> str:
        is_list = all(len(re.findall(rf"\b{word}\b", source)) > 1 for word in match[2].split())
        return match[0] if is_list else match[1] + match[2].replace(" ", "_")

    quotes_message = "Use the keyboard's straight quotes."
    exponent_message = "For a power of ten, use e."
    product_message = "To multiply, put a * between."
    factor = rf"(?:{'|'.join(filter(re.compile(_NAME).fullmatch, defined_names))})\b"
    grouping_message = "Group a number's digits with _ or nothing. For decimals, use a point."
    return [
        _Rewrite(quotes_message, "[“”„«»]", '"'),
        _Rewrite(quotes_message, "[‘’‚´`]", "'"),
        _Rewrite(
            "Write a power with **.",
            "[⁻⁺]?[⁰¹²³⁴-⁹]+",
            lambda match: f"^{_transliterate_match(match)}",
        ),
        _Rewrite(
            "Use only the keyboard's own signs and spaces.",
            r"[^\w\0-\x7f]|[½¼¾]",
            _transliterate_match,
        ),
        _Rewrite(
            "For a square root, use np.sqrt.",
            r"√ *(?:([\w.]+)|(?=\())",
            lambda match: "np.sqrt" + (f"({match[1]})" if match[1] else ""),
        ),
        _Rewrite(
            grouping_message,
            r"(?:(?<==)|(?<== )|(?<![\w.])(?=\d+ 0\d\d))\d{1,3}(?: \d{3})+(?!\d)",
            lambda match: match[0].replace(" ", "_"),
        ),
        _Rewrite(
            grouping_message,
            r"(?:(?<==)|(?<== ))-?[1-9]\d{0,2}(?:,\d{3})+(?![\de])"
            r"|(?<![\w.])[1-9]\d{0,2}(?:(?:,\d{3})+(?= ?(?:km|kg|m)\b)"
            r"|(?:,\d{3})*,0\d\d(?:,\d{3})*(?![\de]))",
            lambda match: match[0].replace(",", "_"),
            is_unconditional=True,
        ),
        _Rewrite(
            "Use a point in a number, not a comma.",
            r"(= *-?\d+),(?=\d)",
            r"\1.",
            is_unconditional=True,
        ),
        _Rewrite(
            exponent_message,
            rf"({_NUMBER}) *[xX*] *10 *(?:\^|\*\*) *(?:([-+]?\d+)|\(([-+]?\d+)\))",
            r"\1e\2\3",
        ),
        _Rewrite(
            f"{exponent_message} It takes no spaces or ^.",
            rf"({_NUMBER}) *[eE] *\^? *([-+]?\d+)\b",
            r"\1e\2",
        ),
        _Rewrite(
            "To multiply, use * and not x.",
            rf"({_NUMBER}|[\w)] )(?: *[xX] +(?=[\w(])|[xX](?=\d))",
            lambda match: f"{match[1].rstrip()} * ",
        ),
        _Rewrite(
            "A unit cannot follow a number. Multiply by it. Metres, kg and seconds need none.",
            rf"({_NUMBER}) *([A-Za-z_]+)\b(?: ?/ ?(s|sec|h|hr|hour|day|kg)\b(?:(?:\^|\*\*)2)?)?",
            convert_unit,
        ),
        _Rewrite(
            "Type an angle with no ° sign. NumPy's angles are radians: np.radians(30).",
            r"(?<=\d) *(?:°|deg(?:rees)?\b)",
            "",
        ),
        _Rewrite("A number cannot start with 0.", r"(?<![\w.])(?<!\d,)0+(?=[1-9])", ""),
        _Rewrite(
            "Python's own words have no capitals.",
            rf"\b(?i:{'|'.join(filter(str.islower, keyword.kwlist))})\b",
            lambda match: match[0].lower(),
        ),
        _Rewrite("Python's word is elif.", r"\belse ?if\b", "elif"),
        _Rewrite("Use the word and.", " *&& *", " and "),
        _Rewrite("Use the word or.", r" *\|\| *", " or "),
        _Rewrite("The = comes second.", "=([<>])", r"\1="),
        _Rewrite("To compare, use ==.", r"^(\s*(?:if|elif|while)\b[^=]*[^=<>!])=(?!=)", r"\1=="),
        _Rewrite(
            "A name cannot have a space in it.",
            rf"^(\s*(?:def )?)({_NAME}(?: {_NAME})+)(?= *=[^=]|(?<=\w)\(.*:)",
            join_words,
        ),
        _Rewrite(
            "Words need quotes.",
            rf"([=(,] *)(?!{factor})(?={_NAME} {_NAME})([A-Za-z ]*[A-Za-z])(?= *(?:[,)]|$))",
            r'\1"\2"',
        ),
        _Rewrite(
            "Put a comma between.", rf"(?<=[\w)\]]) +(?={_NAME}=(?!=))|^ (?={_NAME}=(?!=))", ", "
        ),
        _Rewrite(product_message, rf"(/ *)({_NUMBER})({factor})(?![(\[.^*])", r"\1(\2 * \3)"),
        _Rewrite(product_message, rf"({_NUMBER}|[)\]])(?={factor})|([)\]])(?=\d)", r"\1\2 * "),
        _Rewrite(
            "A return takes a value, with no name and = before it.", r"(?<=return )\w+ *= *", ""
        ),
    ]


def _fix_line(
    lines: list[str], line_number: int, error_line_number: int, rewrites: list[_Rewrite]
) -> Iterator[Hint]:
    """Yield a hint with a rewritten line, if rewriting it removes the syntax error."""

    def is_valid(new_line: str) -> bool:
        error = _find_syntax_error([*lines[: line_number - 1], new_line, *lines[line_number:]])
        return error is None or line_number == error_line_number < (error.lineno or 0)

    line, messages = lines[line_number - 1], []
    for rewrite in rewrites:
        new_line = _transform_code(partial(re.sub, rewrite.pattern, rewrite.replacement), line)
        if new_line != line and (rewrite.is_unconditional or not is_valid(line)):
            line = new_line
            messages.append(rewrite.message)
    code = "".join(part for part in _STRING_OR_COMMENT.split(line) if part[:1] != "#").rstrip()
    for message, new_line in ({"": line} | _restructure_line(code)).items():
        if (text := " ".join(dict.fromkeys([*messages, message])).strip()) and is_valid(new_line):
            yield Hint(
                f"{text} Did you mean this?", _transform_code(replace_carets, new_line).strip()
            )


def _restructure_line(code: str) -> dict[str, str]:
    """Return alternative rewrites of a whole line, by message."""
    return {
        "This line needs a colon at its end.": f"{code}:",
        "In a file's path, type / for each \\.": re.sub(
            r"""(?<=["'][A-Za-z]:)\\[^"]*""", lambda match: re.sub(r"\\+", "/", match[0]), code
        ),
        "print needs brackets.": re.sub(r"^(\s*)print +(.+)", r"\1print(\2)", code),
        "The name goes on the left of the =.": re.sub(
            r"^(\s*)([^=]+?) *= *(\w+)$", r"\1\3 = \2", code
        ),
        "A note to yourself starts with #.": re.sub(
            rf"^(?={_NAME})(?=(?:[A-Za-z]+,? ){{3}})[^=(]+$", r"# \g<0>", code
        ),
    }


def _describe_syntax_error(lines: list[str], line_number: int) -> Iterator[Hint]:
    """Yield hints, best first, for an error that no rewrite fixes."""
    # A null character stands for each string.
    code_lines = [
        _STRING_OR_COMMENT.sub(lambda match: "\0" * (match[0][0] != "#"), line) for line in lines
    ]
    code = "".join(code_lines)
    for extra, missing in zip("([{)]}", ")]}([{", strict=True):
        if code.count(extra) > code.count(missing) and not re.search("[\"']", code):
            yield Hint(f"This cell has more of {extra} than of {missing}.")
    for pattern, message in _SYNTAX_DESCRIPTIONS.items():
        if match := re.search(pattern, code_lines[line_number - 1]):
            yield Hint(match.expand(message))


def _explain_indented_check(expression: ast.expr, source: str) -> Iterator[Hint]:
    match expression:
        case ast.Call(ast.Name("check"), [_, ast.Name(name)]) if any(
            isinstance(node, ast.FunctionDef)
            and node.name == name
            and node.lineno < expression.lineno <= (node.end_lineno or 0)
            for node in ast.parse(source).body
        ):
            yield Hint(
                f"This line is inside {name}, so it does not run. Take out the spaces before it:",
                format_node(expression, source),
            )


def _explain_caret(expression: ast.expr, source: str) -> Iterator[Hint]:
    code = format_node(expression, source)
    pattern = _POWER_OF_TEN if _BITWISE_CODE.search(code) else f"{_POWER_OF_TEN}|{_SMALL_POWER}"
    for node in ast.walk(expression):
        if is_xor(node) and re.search(pattern, ast.unparse(node)):
            power, outcome = format_node(node, source), "not what it seems"
            # Only literal arithmetic is evaluated, and none that could make a huge number.
            if re.fullmatch(r"(?!.*\*\*)[-+*/^()\d ]+", power):
                with contextlib.suppress(TypeError, ArithmeticError):
                    outcome = eval(power)
            yield Hint(
                f"In Python, ^ does not mean a power, so {power} is {outcome}. Type:",
                rewrite_caret_lines(node, source),
            )


def _explain_comma(expression: ast.expr, source: str) -> Iterator[Hint]:
    message = "A comma splits a number into separate numbers. For decimals, use a point"
    code = format_node(expression, source)
    # 100,200 may be a pair. But nobody writes a zero as 000, or a pair as 1,5 * AU.
    is_number = re.match(r"\d+(,\d+)+(e| *\*)", code)
    has_zero_group = re.search(r"\d,000\b(?!\.)", _STRING_OR_COMMENT.sub("", code))
    grouped_code = _transform_code(
        partial(_GROUPED_DIGITS.sub, lambda match: match[0].replace(",", "_")), code
    )
    if (is_number or has_zero_group) and grouped_code != code:
        yield Hint(f"{message}. To group digits, use _ :", grouped_code)
    if is_number:
        yield Hint(f"{message}:", code.replace(",", ".", 1))
