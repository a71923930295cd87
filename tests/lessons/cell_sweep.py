"""Run lessons in an IPython shell with hints on, and fork before each cell to try its mutants.

    python tests/lessons/cell_sweep.py MUTANT_COUNT [LESSON_NUMBER ...]

tries about MUTANT_COUNT mutants of each kind in each lesson, and prints a JSON record of each.
"""

import ast
import contextlib
import functools
import gc
import io
import json
import os
import random
import re
import signal
import sys
import tempfile
import traceback
import warnings
from collections import Counter
from pathlib import Path
from unittest import mock

import matplotlib.pyplot as plt
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

import nbsim
from cell_mutants import generate_cell_mutants, read_solved_cells
from lesson_files import SOLUTIONS, find_check_calls
from nbsim.checks import find_exercise
from nbsim.checks.dependencies import find_assigned_names, find_free_names
from nbsim.classroom.launcher import warm_cache
from nbsim.widgets import CellOutput
from short_films import patch_animation_and_interact

CPU_TIMEOUT_SECONDS = 20
MAX_LATER_CELLS = 5  # that are run after a mutant, to reach one that depends on it
# By kind of mistake: what a message must say to count as useful, if it suggests no edit.
USEFUL_PATTERNS = {
    "calling": r"no brackets|without (the )?brackets|must be a function",
    "case": r"Did you mean|[Cc]apital",
    "commas": r"comma",
    "indentation": r"spaces|[Ii]ndent|Line it up",
    "quotes": r"quote|is text|the text",
    "shadowing": r"has been replaced|hides the function",
    "skipped cell": r"cell above",
    "syntax": r"whole comparison|in place of &",
    "whole body": r"whole (body|planet)|Body",
}


def call_in_fork(function, *arguments):
    """Return the result of a call in a child process, or None if that times out."""
    reader, writer = os.pipe()
    if not (pid := os.fork()):
        try:
            with os.fdopen(writer, "w", encoding="utf-8") as stream:
                json.dump(function(*arguments), stream)
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
    os.close(writer)
    with os.fdopen(reader, encoding="utf-8") as stream:
        text = stream.read()
    exit_code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    assert exit_code in (0, -signal.SIGPROF), exit_code
    return json.loads(text or "null")


def run_cell(source, cell_id):
    """Run a cell, and return its error's name and each message that nbsim shows about a mistake."""
    shell, messages, players = InteractiveShell.instance(), [], []
    initialize = CellOutput.__init__

    def record_player(self, player, *arguments):
        players.append(player)
        initialize(self, player, *arguments)

    def record_hint(data, *_, **__):
        messages.extend(text for text in [data.get("text/plain", "")] if text.startswith("Hint."))

    with (
        mock.patch.object(CellOutput, "__init__", record_player),
        mock.patch.object(shell.display_pub, "publish", record_hint),
        mock.patch("textwrap.fill", lambda line, *_, **__: line),
        contextlib.redirect_stdout(io.StringIO()) as stdout,
        contextlib.redirect_stderr(io.StringIO()),
    ):
        result = shell.run_cell(source, store_history=True, cell_id=cell_id)
    error = result.error_before_exec or result.error_in_exec
    messages += [str(error)] if isinstance(error, nbsim.NbsimError) else []
    messages += [player.error_message for player in players if player.error_message]
    verdicts = re.findall(r"\x1b\[1;31m(.*?)\x1b\[0m([^\x1b]*)", stdout.getvalue())
    messages += ["".join(verdict).strip() for verdict in verdicts]
    return {"id": cell_id, "error": error and type(error).__name__, "messages": messages}


def save_notebook(cells):
    """Save `cells`, a dict by id, where the hints look for the running notebook."""
    path = Path(f"{os.getpid()}.ipynb").absolute()
    saved = [{"id": id, "cell_type": "code", "source": source} for id, source in cells.items()]
    path.write_text(json.dumps({"cells": saved}), encoding="utf-8")
    os.environ["JPY_SESSION_NAME"] = str(path)


def run_cells(cells, ids):
    """Run the cells with these `ids`, and return the outputs that show a mistake."""
    signal.setitimer(signal.ITIMER_PROF, CPU_TIMEOUT_SECONDS)
    save_notebook(cells)
    outputs = [run_cell(cells[id], id) for id in ids]
    return [output for output in outputs if output["error"] or output["messages"]]


def apply_suggestion(message, source, line_number, prefers_text):
    """Return `source` with the edit that `message` suggests, or None if it suggests none.

    Where it offers a name or a text, the student knows which was meant: that is `prefers_text`.
    """
    code = message.partition("\n    ")[2].partition("\n")[0]
    lines = source.split("\n")
    line = lines[line_number - 1]
    if prefers_text and (match := re.search(r'Or is it the text "(\w+)"', message)):
        line = _rename_word(line, match[1], f'"{match[1]}"')
    elif match := re.search(r"Did you mean (\w+), in place of (\w+)\?", message):
        line = _rename_word(line, match[2], match[1])
    elif "has to be imported" in message:
        return f"{code}\n{source}"
    elif match := re.search(r"Write \[(\w+)\]", message):
        line = line.replace(f"+ {match[1]}", f"+ [{match[1]}]")
    elif "Take out the spaces" in message:
        line = line.lstrip()
    elif re.search(r"Did you mean this\?|in quotes:\n", message):
        line = re.match(" *", line)[0] + code
    elif re.search(r"use (a point|_ ):", message):
        line = re.match(r" *(\w+ = |return )?", line)[0] + code
    else:
        return None
    return "\n".join([*lines[: line_number - 1], line, *lines[line_number:]])


def _rename_word(line, old, new):
    """Rename `old` outside strings and comments."""
    parts = re.split(r'("[^"]*"|#.*)', line)
    parts[::2] = (re.sub(rf"\b{old}\b", new, part) for part in parts[::2])
    return "".join(parts)


def find_false_blame(message, history, mutant, cell_source):
    """Yield each way in which `message`, shown below `cell_source`, blames unchanged code.

    `history` is the text of every message since the mistake.
    """
    changed_cell, changed_line = "".join(mutant.sources[:1]), mutant.changed_line
    for line in re.findall(r"(?m)^in (?:\w+|the line): (.*)", message):
        # An error may surface after its cause. If that is in another cell, a hint must name it.
        if line not in changed_cell and not re.search(r"cell above|has been replaced", history):
            yield "an error in another cell"
    for numbers in re.findall(r"\bline (\d+(?: or \d+)*)", message):
        if str(mutant.line_number) not in numbers.split(" or "):
            yield "a line number"
    for line in re.findall(r"`(.*?)`(?= is (?:in|out)side|\. Use another)", message):
        if ast.dump(ast.parse(line)) != ast.dump(ast.parse(changed_line)):
            yield "a quoted line"
    for name in re.findall(r"uses your (\w+), which is not right", message):
        if f"def {name}(" not in changed_cell:
            yield "a right function"
    for name in re.findall(r"(\w+) itself is right", message):
        if f"def {name}(" in changed_cell and cell_source != changed_cell:
            yield "the caller of a changed function"
    for line in re.findall(r"starts with this line:\n    (.*)", message):
        if not any(source.strip().startswith(line.strip()) for source in mutant.sources):
            yield "another cell"
    if "later cell" in message:
        yield "a later cell"
    if "Not yet" in message and "NameError" in message and cell_source not in mutant.sources:
        yield "a right answer"


def evaluate_mutant(mutant, sources, index):
    """Return the record of `mutant`, which replaces cell `index`. The cells above have run."""
    original = sources[index]
    names = find_assigned_names(ast.parse(original))
    later_indices = range(index + 1, min(index + 1 + MAX_LATER_CELLS, len(sources)))
    dependents = (i for i in later_indices if names & find_free_names(ast.parse(sources[i])))
    later_ids = [str(i) for i in range(index + 1, next(dependents, index) + 1)]
    # A skipped cell stays in the notebook.
    changed_cells = dict(
        zip(["inserted", str(index)][-len(mutant.sources) :], mutant.sources, strict=False)
    )
    cells = {str(i): source for i, source in enumerate(sources[:index])} | changed_cells
    cells |= {str(i): sources[i] for i in range(index, len(sources)) if str(i) not in cells}
    ids = [*changed_cells, *later_ids]
    outputs = call_in_fork(run_cells, cells, ids)
    record = {"kind": mutant.kind, "line": mutant.changed_line, "outputs": outputs, "faults": []}
    if not outputs:
        return record | {"outcome": "timeout" if outputs is None else "no symptom"}
    history = ""
    for output in outputs:
        for message in output["messages"]:
            history += message
            blames = find_false_blame(message, history, mutant, cells[output["id"]])
            record["faults"] += [f"blames {blame}" for blame in blames]
    text = "\n".join(outputs[0]["messages"])
    is_useful = re.search(USEFUL_PATTERNS[mutant.kind], text)
    # An edit is applied to the changed line, so one that belongs elsewhere counts as a fault.
    edited = apply_suggestion(text, cells[str(index)], mutant.line_number, mutant.kind == "quotes")
    if edited is not None:
        # An edit must restore the cell, or else clear every symptom and pass the cell's check.
        is_useful = _dump_tree(edited) == _dump_tree(original) or (
            "check(" in edited and call_in_fork(run_cells, cells | {str(index): edited}, ids) == []
        )
        record["faults"] += [] if is_useful else ["suggests an edit that does not help"]
    outcome = "useful" if is_useful else "other message" if text else "no message"
    return record | {"outcome": outcome}


def _dump_tree(source):
    with contextlib.suppress(SyntaxError):
        return ast.dump(ast.parse(source))


def sweep_lesson(path, mutant_count):
    sources = read_solved_cells(path)
    cells = {str(index): source for index, source in enumerate(sources)}
    save_notebook(cells)
    for source in sources:
        for id, _ in find_check_calls(source):
            find_exercise(id)  # loaded once, and not in each fork
    # Which names are functions is known only later, so this estimates the count of each kind.
    names = dict.fromkeys(nbsim.__all__, print)
    totals = Counter(m.kind for source in sources for m in generate_cell_mutants(source, names))
    rng, records = random.Random(f"{path.stem} {mutant_count}"), []
    for index, source in enumerate(sources):
        records += [
            evaluate_mutant(mutant, sources, index) | {"lesson": path.stem}
            for mutant in generate_cell_mutants(source, InteractiveShell.instance().user_ns)
            if rng.random() * totals[mutant.kind] < mutant_count
        ]
        output = run_cell(source, str(index))
        assert not output["error"] and not output["messages"], (source, output)
    return records


def main():
    mutant_count, *numbers = sys.argv[1:]
    os.environ["NBSIM_PROGRESS"] = "0"
    warnings.simplefilter("ignore")
    plt.switch_backend("agg")
    warm_cache()
    # No cell's value is displayed, and no film is saved, so nothing is rendered.
    config = Config(HistoryManager={"enabled": False})
    shell = InteractiveShell.instance(config=config, ast_node_interactivity="none")
    shell.showtraceback = shell.showsyntaxerror = nbsim.doctor = lambda *_, **__: None
    plt.show = functools.partial(plt.close, "all")
    type(nbsim.animate(nbsim.simulate(nbsim.systems.comet()))).save = lambda *_, **__: None
    nbsim.hints.register_cell_hook()
    # This loads the libraries that each fork would load again.
    run_cell("import nbsim.widgets.lab, nbsim.widgets.sliders; nbsim.Body * 2", "")
    shell.reset()
    gc.freeze()  # so that a fork copies fewer pages
    with (
        tempfile.TemporaryDirectory() as directory,
        contextlib.chdir(directory),
        patch_animation_and_interact(),
    ):
        for path in SOLUTIONS:
            if path.name[:2] in numbers or not numbers and path.name[0].isdigit():
                for record in call_in_fork(sweep_lesson, path, float(mutant_count)):
                    print(json.dumps(record), flush=True)


if __name__ == "__main__":
    main()
