"""Mutation tests: no wrong mutant of a model answer passes, and no feedback on one is false.

`pytest -m slow -s tests/lessons/test_mutants.py` tries every mutant, and prints the counts.
"""

import ast
import random
import re
import time
import warnings
from collections import Counter

import numpy as np
import pytest

from mutants import Mutant, generate_mutants, get_model_answer, load_questions
from nbsim import Body
from nbsim.checks import Function, Value, find_exercise
from nbsim.checks.registry import list_course_ids
from nbsim.classroom.authoring.derivation import insert_model_answer
from nbsim.constants import AU
from oracles import is_close, is_equivalent_answer, is_same_function

TIMEOUT_SECONDS = 30  # CPU time
SCALE_FACTORS = {
    "the sign is wrong: it is the opposite": -1,
    "1,000 times too small, as when": 1e-3,
    "1,000 times too large, as when": 1e3,
    "too small by a factor of AU": 1 / AU,
    "too large by a factor of AU": AU,
    "too small by AU times AU": AU**-2,
    "too large by AU times AU": AU**2,
}
DIRECTION_PREDICATES = {
    "too large": lambda actual, expected: actual > expected and actual > 0,
    "too small": lambda actual, expected: 0 < actual < expected,
    "too negative": lambda actual, expected: actual < expected <= 0,
    "too near zero": lambda actual, expected: expected < actual < 0,
    "the wrong sign": lambda actual, expected: actual * expected < 0,
    "should not be zero": lambda actual, expected: actual == 0 != expected,
}


def is_same_behaviour(id, answer, reference, scale=1):
    exercise = find_exercise(id)
    if isinstance(exercise, Function):
        return is_same_function(id, answer, reference, scale, max(0.01, exercise.tolerance))
    numbers, reference_numbers = (np.array(value, dtype=float) for value in (answer, reference))
    return is_close(numbers, scale * reference_numbers, 1.5 * exercise.tolerance)


def verify_claims(mutant, answer, model_answer, text):
    """Yield the kind of each claim in the feedback `text`, and whether the claim is true."""
    id, exercise = mutant.id, find_exercise(mutant.id)
    nodes = list(ast.walk(ast.parse(mutant.code)))
    returns = [node for node in nodes if isinstance(node, ast.Return)]
    if text in getattr(exercise, "mistakes", {}):
        yield "a listed mistake", is_same_behaviour(id, answer, exercise.mistakes[text])
        return
    for phrase, scale in SCALE_FACTORS.items() if isinstance(exercise, Function | Value) else ():
        if phrase in text:
            yield "a sign or unit", is_same_behaviour(id, answer, model_answer, scale)
    if match := re.match(
        r"In every try, the result is ([\d.,e+]+)(%| times) too (large|small)", text
    ):
        magnitude, sign = float(match[1].replace(",", "")), 1 if match[3] == "large" else -1
        scale = 1 + sign * magnitude / 100 if match[2] == "%" else magnitude**sign
        yield "a factor", is_same_function(id, answer, model_answer, scale, 1e-3)
    if match := re.search(r"never uses (.*)\.", text):
        names = {
            node.id
            for node in nodes
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)
        }
        yield "an unused input", names.isdisjoint(match[1].split(" or "))
    if "stops early" in text or "stops it early" in text:
        yield "a return in the loop", mutant.kind == "indent"
    if re.match(r"`.*` is (in|out)side `", text):
        yield "a line's indent", mutant.kind == "indent"
    if "has been replaced" in text:
        yield "a replaced name", False  # no mutant assigns to a global
    if text.startswith(("Python divides", "Python does a power")):
        parts = re.findall(r"(?:Put brackets|, and) round (.*?)(?=, and round|\.$|\. Py)", text)
        yield "brackets", is_same_behaviour(id, apply_parentheses(mutant, parts), model_answer)
    if match := re.match(r"Your function always uses (\S+),", text):
        yield "a fixed value", match[1] in mutant.code
    if "throws it away" in text:
        bare_expressions = [node.value for node in nodes if isinstance(node, ast.Expr)]
        yield "a lost result", any(isinstance(value, ast.BinOp) for value in bare_expressions)
    if "arctan cannot" in text:
        yield "arctan", "arctan(" in mutant.code
    if "End it with" in text or "has a return" in text:
        yield "no result", bool(returns) == ("has a return" in text)
    if "in place of the ..." in text or "made a start" in text:
        yield "a gap", mutant.kind == "dropped line" and not returns
    if match := re.match(
        r"I tried ([^<\n]*)\.\nYour function gives ([^[(]*?)\. That ([^.]*)", text
    ):
        yield from verify_example_claim(answer, model_answer, *match.groups())


def apply_parentheses(mutant, parts):
    """Return the answer that results from adding the parentheses that the feedback suggests."""
    code = ast.unparse(ast.parse(mutant.code))
    for part in parts:
        code = code.replace(part, f"({part})")
    return Mutant(mutant.id, "fixed", code).execute_cell()


def is_vector(value):
    return np.ndim(value) == 1 and len(value) < 4 and not any(type(item) is Body for item in value)


def verify_example_claim(answer, model_answer, arguments_text, result_text, description):
    """Verify that the arguments quoted in the feedback reproduce the result that it quotes."""
    if " more]" in arguments_text:
        return
    arguments = eval(f"dict({arguments_text})", {"Body": Body}).values()
    case = [
        np.array(argument, float) if is_vector(argument) else argument for argument in arguments
    ]
    try:
        actual, expected = answer(*case), model_answer(*case)
    except AttributeError:  # the function needs a list
        actual, expected = answer(*arguments), model_answer(*arguments)
    predicate = next(
        predicate for phrase, predicate in DIRECTION_PREDICATES.items() if phrase in description
    )
    yield "an example", is_close(float(result_text), actual) and predicate(actual, expected)


def evaluate_mutants(mutants):
    """Return the count of each kind of feedback, and the false claims."""
    counts, false_claims = Counter(), []
    for mutant in mutants:
        counts["mutants"] += 1
        with warnings.catch_warnings(action="ignore"):
            model_answer = get_model_answer(mutant.id)
            try:
                answer = mutant.execute_cell()
            except Exception:
                counts["stop in their own cell, above the check"] += 1
                continue
            start_time = time.process_time()
            feedback = find_exercise(mutant.id).mark(answer)
            if time.process_time() - start_time > TIMEOUT_SECONDS:
                false_claims.append(f"{mutant.code}hangs")
            if feedback:
                claims = [("Right", is_equivalent_answer(mutant.id, answer, model_answer))]
            else:
                counts["not Right"] += 1
                claims = list(verify_claims(mutant, answer, model_answer, feedback.text))
        counts.update(kind for kind, _ in claims)
        false_claims += [
            f"{mutant.code}{kind}: {feedback.text}" for kind, is_true in claims if not is_true
        ]
    return counts, false_claims


def test_feedback_on_sampled_mutants_is_true():
    ids = ["gravity.size", "launch.velocity", "nbody.total_force", "three.ahead", "nbody.no_drift"]
    rng = random.Random(1)
    counts, false_claims = evaluate_mutants(
        mutant for id in ids for mutant in rng.sample(generate_mutants(id), 12)
    )
    assert not false_claims, "\n\n".join(false_claims)
    assert counts["not Right"] > 40 and counts["a listed mistake"] and counts["an example"]


def test_oracle_detects_insufficient_cases(monkeypatch):
    exercise = find_exercise("three.ahead")
    monkeypatch.setattr(exercise, "cases", exercise.cases[:1])
    _, false_claims = evaluate_mutants(
        mutant for mutant in generate_mutants("three.ahead") if "arctan(" in mutant.code
    )
    assert any("Right" in claim for claim in false_claims)


@pytest.fixture(scope="module")
def total_counts():
    counts = Counter()
    yield counts
    print("".join(f"\n{count:6} {kind}" for kind, count in counts.most_common()))


@pytest.mark.slow
@pytest.mark.parametrize("prefix", sorted({id.partition(".")[0] for id in list_course_ids()}))
def test_feedback_on_all_mutants_is_true(prefix, total_counts):
    ids = [id for id in load_questions() if id.startswith(f"{prefix}.")]
    counts, false_claims = evaluate_mutants(mutant for id in ids for mutant in generate_mutants(id))
    total_counts.update(counts, exercises=len(ids))
    assert not false_claims, "\n\n".join(false_claims)


def remove_parentheses(id):
    """Yield the model answer without each pair of grouping parentheses in turn."""
    code = ast.unparse(ast.parse(insert_model_answer(load_questions()[id].answer_cell.source)))
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.BinOp):
            part = ast.get_source_segment(code, node)
            mutated_code = re.sub(rf"(?<![\w)\]])\({re.escape(part)}\)", part, code, count=1)
            if mutated_code != code:
                yield Mutant(id, "brackets", mutated_code + "\n")


@pytest.mark.slow
def test_feedback_on_missing_parentheses_is_true(total_counts):
    counts, false_claims = evaluate_mutants(
        mutant for id in load_questions() for mutant in remove_parentheses(id)
    )
    total_counts.update(counts)
    assert not false_claims, "\n\n".join(false_claims)
    assert counts["brackets"] > 10
