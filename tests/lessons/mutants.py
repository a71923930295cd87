"""Generate mutants of each exercise's model answer, for mutation testing of the checks."""

import ast
import copy
import functools
import itertools
import linecache
import re
from dataclasses import dataclass

from lesson_files import SOLUTIONS
from nbsim import constants
from nbsim.checks.registry import find_exercise, load_check
from nbsim.classroom.authoring.derivation import insert_model_answer
from nbsim.classroom.authoring.source_notebook import find_questions, read_source_notebook

OPERATORS = ast.Add, ast.Sub, ast.Mult, ast.Div, ast.Pow, ast.BitXor
COMPARISONS = ast.Lt, ast.Gt, ast.LtE, ast.GtE, ast.Eq, ast.NotEq
OPPOSITES = {"min": "max", "max": "min"}
UNITS = {"KM": constants.KM, "AU": constants.AU, "DAY": constants.DAY}
_cell_numbers = itertools.count()


@dataclass(frozen=True)
class Mutant:
    id: str
    kind: str
    code: str

    def execute_cell(self):
        """Execute `code` as a student's notebook would, and return the answer that it defines."""
        file_name = f"<cell {next(_cell_numbers)}>"
        linecache.cache[file_name] = (
            len(self.code),
            None,
            self.code.splitlines(keepends=True),
            file_name,
        )
        namespace = load_check(self.id)[1] | {"__name__": "__main__"}
        namespace["CASES"] = copy.deepcopy(getattr(find_exercise(self.id), "cases", ()))
        exec(compile(self.code, file_name, "exec"), namespace)
        return namespace[load_questions()[self.id].answer_name]


@functools.cache
def load_questions():
    all_questions = (
        question for path in SOLUTIONS for question in find_questions(read_source_notebook(path))
    )
    return {question.id: question for question in all_questions if not question.is_prediction}


@functools.cache
def get_model_answer(id):
    return Mutant(
        id, "none", insert_model_answer(load_questions()[id].answer_cell.source)
    ).execute_cell()


def generate_mutants(id):
    lines = insert_model_answer(load_questions()[id].answer_cell.source, markers=True).splitlines()
    has_markers = any("BEGIN SOLUTION" in line for line in lines)
    code_lines, solution_line_numbers, is_in_solution = [], set(), not has_markers
    for line in lines:
        if "SOLUTION" in line:
            is_in_solution = "BEGIN" in line
        else:
            code_lines.append(line)
            solution_line_numbers |= {len(code_lines)} if is_in_solution else set()
    tree = ast.parse("\n".join(code_lines))
    cases = getattr(find_exercise(id), "cases", ())
    mutants, seen_trees = [], {ast.dump(tree)}
    arctan_source = re.sub(r"arctan2\((\w+), ", r"arctan(\1 / ", "\n".join(code_lines))
    for kind, source in [
        ("operator", arctan_source),
        *_mutate_lines(code_lines, solution_line_numbers),
        *_mutate_expressions(tree, solution_line_numbers),
        *_hardcode_arguments(tree, cases),
    ]:
        try:
            compile(source, "", "exec", dont_inherit=True)
        except SyntaxError:
            continue
        if (tree_dump := ast.dump(ast.parse(source))) not in seen_trees:
            seen_trees.add(tree_dump)
            mutants.append(Mutant(id, kind, source + "\n"))
    return mutants


def _mutate_lines(lines, solution_line_numbers):
    for index, line in enumerate(lines):
        lines_above, lines_below = lines[:index], lines[index + 1 :]
        if index + 1 in solution_line_numbers:
            yield "dropped line", "\n".join([*lines_above, *lines_below])
            if line.endswith(":"):  # also with its body dedented
                body_lines = itertools.takewhile(
                    lambda body_line, header=line: _get_indent(body_line) > _get_indent(header),
                    lines_below,
                )
                dedented_lines = [body_line[4:] for body_line in body_lines]
                yield (
                    "dropped line",
                    "\n".join([*lines_above, *dedented_lines, *lines_below[len(dedented_lines) :]]),
                )
            yield (
                "dropped return",
                "\n".join([*lines_above, line.replace("return ", ""), *lines_below]),
            )
        for indent in range(4, 20, 4):
            yield "indent", "\n".join([*lines_above, " " * indent + line.lstrip(), *lines_below])


def _get_indent(line):
    return len(line) - len(line.lstrip())


def _mutate_expressions(tree, solution_line_numbers):
    nodes = list(ast.walk(tree))
    skipped_ids = {id(node.func) for node in nodes if isinstance(node, ast.Call)}
    skipped_ids |= {  # `:` and `:, 0` are not expressions outside their brackets
        id(node) for node in nodes if ast.Slice in map(type, [node, *getattr(node, "elts", [])])
    }
    owner_ids = {id(node.value) for node in nodes if isinstance(node, ast.Attribute)}
    result_ids = {id(node.value) for node in nodes if isinstance(node, ast.Assign | ast.Return)}
    parameters = [node.arg for node in nodes if isinstance(node, ast.arg)]
    for node in nodes:
        is_read = isinstance(node, ast.expr) and type(getattr(node, "ctx", 0)) is not ast.Store
        if not is_read or node.lineno not in solution_line_numbers or id(node) in skipped_ids:
            continue
        mutations = [*_mutate_node(node, parameters)]
        if id(node) not in owner_ids and not isinstance(getattr(node, "value", 0), str):
            mutations += _scale_expression(node, is_result=id(node) in result_ids)
        for kind, replacement in mutations:
            yield kind, _replace_nodes(tree, {id(node): replacement})


def _scale_expression(node, is_result):
    source = f"({ast.unparse(node)})"
    if isinstance(node, ast.Tuple | ast.List | ast.Compare | ast.BoolOp):
        return
    yield "sign", f"-{source}"
    yield "power", f"{source} ** 2"
    if is_result or isinstance(node, ast.Constant):
        for factor in UNITS.values():
            yield "unit", f"{source} * {factor}"
            yield "unit", f"{source} / {factor}"


def _mutate_node(node, parameters):
    def unparse_with(**fields):
        return ast.unparse(type(node)(**(dict(ast.iter_fields(node)) | fields)))

    match node:
        case ast.BinOp(left, _, right):
            yield from (("operator", unparse_with(op=alternative())) for alternative in OPERATORS)
            yield "swap", unparse_with(left=right, right=left)
            yield from (("dropped term", ast.unparse(side)) for side in (left, right))
        case ast.UnaryOp(ast.USub(), operand):
            yield "sign", ast.unparse(operand)
        case ast.Compare():
            yield from (
                ("operator", unparse_with(ops=[alternative()])) for alternative in COMPARISONS
            )
        case ast.BoolOp(op, values):
            yield "operator", unparse_with(op=ast.Or() if isinstance(op, ast.And) else ast.And())
            yield from (("dropped term", ast.unparse(value)) for value in values)
        case ast.Constant(int(value) | float(value)):
            yield from (
                ("number", repr(alternative)) for alternative in (value + 1, value - 1, value * 2)
            )
        case ast.Tuple(items) | ast.List(items):
            yield "swap", unparse_with(elts=items[::-1])
        case ast.Name(name) if name in parameters:
            yield from (("swap", alternative) for alternative in parameters)
        case ast.Name("AU"):
            yield "unit", "1.5e11"
        case ast.Call(function, arguments):
            for index in range(len(arguments) - 1):
                swapped = [
                    *arguments[:index],
                    arguments[index + 1],
                    arguments[index],
                    *arguments[index + 2 :],
                ]
                yield "swap", unparse_with(args=swapped)
            yield from (("dropped term", ast.unparse(argument)) for argument in arguments[:2])
            if (name := ast.unparse(function)) in OPPOSITES:
                yield "operator", unparse_with(func=ast.Name(OPPOSITES[name]))
            if name == "np.arctan2":
                yield "operator", "np.arctan({} / {})".format(*map(ast.unparse, arguments))


def _hardcode_arguments(tree, cases):
    """Replace a parameter, or one of its attributes, with its value in one of `cases`."""
    nodes = list(ast.walk(tree))
    parameters = [node.arg for node in nodes if isinstance(node, ast.arg)]
    for (case_index, case), (index, name) in itertools.product(
        enumerate(cases), enumerate(parameters)
    ):
        for attribute in ("", ".mass", ".position", ".velocity"):
            references = [
                node
                for node in nodes
                if isinstance(node, ast.expr) and ast.unparse(node) == name + attribute
            ]
            constant = f"CASES[{case_index}][{index}]{attribute}"
            constant = repr(case[index]) if type(case[index]) in (int, float) else constant
            replacements = {
                id(reference): constant
                for reference in references
                if isinstance(reference.ctx, ast.Load)
            }
            yield "constant", _replace_nodes(tree, replacements)


def _replace_nodes(tree, sources_by_id):
    memo = {key: ast.parse(source, mode="eval").body for key, source in sources_by_id.items()}
    return ast.unparse(copy.deepcopy(tree, memo))  # the memo substitutes the new nodes
