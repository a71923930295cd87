"""What importing nbsim does, and which part may import which."""

import ast
import functools
import graphlib
import subprocess
import sys
from pathlib import Path

import pytest

import nbsim

PACKAGE = Path(nbsim.__file__).parent
# Each part may import only those before it, and the helpers that lie beside them.
LAYERS = ["physics", "runtime", "hints", "integration", "analysis", "tables", "simulation"]
LAYERS += ["systems", "loading", "checks", "plotting", "widgets", "diagnostics"]
# What may be imported inside a function: a module of ours only if it loads one of these.
SLOW_LIBRARIES = {
    "numba",
    "matplotlib",
    "av",
    "nbformat",
    "nbclient",
    "IPython",
    "sphinx",
    "ipywidgets",
}


def run_python(code):
    process = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    return process.stdout.strip()


def get_module_name(path):
    return ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(
        ".__init__"
    )


MODULES = {get_module_name(path): ast.parse(path.read_bytes()) for path in PACKAGE.rglob("*.py")}


def iter_imports(node):
    """Every module imported below this node: at the top, inside a function, or only for typing."""
    for child in ast.walk(node):
        if isinstance(child, ast.Import):
            yield from (name.name for name in child.names)
        elif isinstance(child, ast.ImportFrom):
            for name in child.names:
                qualified_name = f"{child.module}.{name.name}"
                yield qualified_name if qualified_name in MODULES else child.module


# The package itself names everything, and loads most of it on first use.
GRAPH = {
    name: set(iter_imports(tree)) - {"nbsim"} for name, tree in MODULES.items() if name != "nbsim"
}


@functools.cache
def find_reachable_modules(name):
    return {name}.union(*map(find_reachable_modules, GRAPH.get(name, [])))


def test_import_graph_is_acyclic():
    graphlib.TopologicalSorter(GRAPH).prepare()


@pytest.mark.parametrize("layer", LAYERS)
def test_layer_imports_only_lower_layers(layer):
    modules = [name for name in GRAPH if name.split(".")[1] == layer]
    reachable = {
        name for module in modules for name in find_reachable_modules(module) if name in GRAPH
    }
    higher_layers = {*LAYERS[LAYERS.index(layer) + 1 :], "classroom"}
    assert modules
    assert not {name for name in reachable if name.split(".")[1] in higher_layers}


def test_function_level_imports_defer_slow_libraries():
    for module, tree in MODULES.items():
        if module.endswith(".kernel_start"):  # a kernel runs it, and its names must not be left
            continue
        for function in ast.walk(tree):
            deferred = (
                set(iter_imports(function)) if isinstance(function, ast.FunctionDef) else set()
            )
            for name in deferred & GRAPH.keys():
                assert {
                    dependency.split(".")[0] for dependency in find_reachable_modules(name)
                } & SLOW_LIBRARIES, (module, name)


def test_physics_imports_no_plotting_library():
    physics = [name for name in GRAPH if name.startswith("nbsim.physics")]
    libraries = {
        name.split(".")[0] for module in physics for name in find_reachable_modules(module)
    }
    assert not libraries & {"matplotlib", "ipywidgets"}


def test_import_compiles_nothing_and_keeps_rcparams():
    run_python(
        "import sys, matplotlib\n"
        "before = dict(dict.items(matplotlib.rcParams))\n"
        "from nbsim import *\n"
        "assert dict(dict.items(matplotlib.rcParams)) == before\n"
        "assert not {'numba', 'av', 'jupyterlab', 'nbval'} & set(sys.modules)"
    )


def test_second_process_reuses_compiled_code():
    code = (
        "from numba.core import event\n"
        "from nbsim import simulate, systems\n"
        "with event.install_recorder('numba:compile') as compiles:\n"
        "    simulate(systems.comet()).energy, simulate(systems.toy_planet()).spoiled\n"
        "print(len(compiles.buffer))"
    )
    run_python(code)
    assert run_python(code) == "0"
