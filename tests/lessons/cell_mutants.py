"""Apply beginners' mistakes to the cells of a solved lesson, for mutation testing of the hints."""

import ast
import builtins
import keyword
import re
from dataclasses import dataclass

from nbsim.checks.dependencies import find_assigned_names, find_free_names
from nbsim.classroom.authoring.derivation import insert_model_answer, make_grading_copy
from nbsim.classroom.authoring.source_notebook import get_code_cells, read_source_notebook


@dataclass(frozen=True)
class CellMutant:
    kind: str
    sources: tuple[str, ...]  # the cells that replace the original
    line_number: int = 0  # of the changed line, in sources[0]

    @property
    def changed_line(self):
        return "".join(self.sources[:1]).split("\n")[self.line_number - 1].strip()


def read_solved_cells(path):
    """Return the source of each code cell of the students' copy, with the model answers."""
    cells = get_code_cells(make_grading_copy(read_source_notebook(path)))
    return [insert_model_answer(cell.source) for cell in cells if "HIDDEN TESTS" not in cell.source]


def generate_cell_mutants(source, namespace):
    """Return the mutants of the cell `source`, which is about to run in `namespace`."""
    tree, lines = ast.parse(source), source.split("\n")
    functions = {name for name, value in (vars(builtins) | namespace).items() if callable(value)}
    functions |= {node.name for node in tree.body if isinstance(node, ast.FunctionDef)}
    mutants = [CellMutant("skipped cell", ())] if find_assigned_names(tree) else []
    for name in sorted(find_free_names(tree) - find_assigned_names(tree)):
        if name in functions or name.isupper() and isinstance(namespace.get(name), int | float):
            mutants.append(CellMutant("shadowing", (f"{name} = 9.81", source), 1))
    for kind, number, line in [*_mutate_nodes(tree, lines, functions), *_mutate_lines(tree, lines)]:
        if line != lines[number - 1]:
            mutated_source = "\n".join([*lines[: number - 1], line, *lines[number:]])
            mutants.append(CellMutant(kind, (mutated_source,), number))
    return list(dict.fromkeys(mutants))


def _mutate_lines(tree, lines):
    for statement in ast.walk(tree):
        if not isinstance(statement, ast.stmt) or _is_docstring(statement):
            continue
        number, line = statement.lineno, lines[statement.lineno - 1]
        for new_line in "    " + line, " " + line, line.removeprefix("    "), line.lstrip():
            yield "indentation", number, new_line
        if keyword.iskeyword(word := line.split()[0]):
            yield "case", number, line.replace(word, word.title(), 1)
        if match := re.fullmatch(r"( *)\w+ = ((\w+)\(.*\))", line):  # adds length = length(x)
            yield "shadowing", number, f"{match[1]}{match[3]} = {match[2]}\n{line}"
        yield "syntax", number, line.removesuffix(":")
        yield "syntax", number, line.replace("return ", "return answer = ")
        yield "syntax", number, line.replace(" and ", " & ")
        yield "syntax", number, re.sub(r" and \w+ (?=[<>])", " and ", line)


def _is_docstring(statement):
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


def _mutate_nodes(tree, lines, functions):
    excluded_nodes = {
        child
        for node in ast.walk(tree)
        if isinstance(node, ast.JoinedStr) or _is_docstring(node)
        for child in ast.walk(node)
    }
    for node in ast.walk(tree):
        for kind, part, text in () if node in excluded_nodes else _mutate_node(node, functions):
            if part.lineno == part.end_lineno:
                line = lines[part.lineno - 1].encode()  # columns count bytes
                new_text = text(line[part.col_offset : part.end_col_offset].decode())
                prefix, suffix = line[: part.col_offset], line[part.end_col_offset :]
                yield kind, part.lineno, prefix.decode() + new_text + suffix.decode()


def _mutate_node(node, functions):
    """Yield the kind of mistake, the node that it changes, and a function of that node's text."""
    match node:
        case ast.Constant(str()):
            yield "quotes", node, lambda text: text[1:-1]
            yield "quotes", node, lambda text: f"“{text[1:-1]}”"
            yield "quotes", node, lambda text: text[:-1]
        case ast.Constant(float() | int()) if not isinstance(node.value, bool):
            yield "quotes", node, lambda text: f'"{text}"'
            yield "commas", node, lambda text: text.replace(".", ",").replace("_", ",")
        case ast.Name(_, ast.Load()) | ast.Constant(bool()) | ast.keyword(str()):
            yield (
                "case",
                node,
                lambda text: text.lower() if text[0].isupper() else _capitalize(text),
            )
        case ast.Attribute(_, name, ast.Load()):
            yield "case", node, lambda text: text.removesuffix(name) + _capitalize(name)
            if name in ("mass", "position", "velocity"):
                yield "whole body", node, lambda text: text.removesuffix(f".{name}")
        case ast.BinOp(_, ast.Add(), ast.List([item]) as right):
            yield "whole body", right, lambda text: ast.unparse(item)
    if isinstance(node, ast.Call | ast.Tuple | ast.List):
        yield "commas", node, lambda text: text.replace(", ", " ", 1)
    if isinstance(node, ast.Call):
        for argument in [*node.args, *(item.value for item in node.keywords)]:
            if getattr(argument, "id", None) in functions:
                first = node.args[0] if node.args else argument
                inputs = first.id if isinstance(first, ast.Name) and first is not argument else ""
                yield "calling", argument, lambda text, inputs=inputs: f"{text}({inputs})"


def _capitalize(text):
    return text[0].upper() + text[1:]
