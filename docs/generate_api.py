"""Generate api.md from the docstrings of the public API: `python docs/generate_api.py`."""

import functools
import inspect
import re
import textwrap
from pathlib import Path

import nbsim
from nbsim import checks, constants, systems, units
from nbsim.analysis.verdicts import Verdict
from nbsim.classroom import grading, hub
from nbsim.integration.config import State
from nbsim.integration.trajectory import Distance, Event
from nbsim.physics.orbits import Orbit
from nbsim.plotting import Film, Picture
from nbsim.simulation.run import Track
from nbsim.widgets.lab import Lab
from nbsim.widgets.sliders import Sliders

OUTPUT_PATH = Path(__file__).with_name("api.md")
HEADER = """# API reference

Generated from the docstrings by `python docs/generate_api.py`. In a notebook, `help(name)` and
Shift + Tab show the same text. Shapes use T for times, N for bodies and D for dimensions.
"""
# Users receive these, and never construct them.
RESULT_TYPES = [
    Track,
    State,
    Event,
    Distance,
    Orbit,
    Verdict,
    Picture,
    Film,
    Sliders,
    Lab,
]
# Members that other nbsim packages use, which are not part of the public API.
INTERNAL_MEMBERS = {"compute_delta_v", "is_singular", "to_page_source"}
INTERNAL_MEMBERS |= {"scene", "choose_size", "get_widget_scene", "render_bytes"}
INTERNAL_MEMBERS |= {"clips", "build_sequences", "validate_definition"}
FIELD_SECTIONS = {"Parameters", "Other Parameters", "Attributes", "Returns", "Yields", "Raises"}


def select_names(module, names):
    return {name: getattr(module, name) for name in names}


def list_sections():
    """Return {section title: {name: public object}}."""
    top_level = [name for name in nbsim.__all__ if name != "systems"]
    return {
        "The package: `nbsim`": select_names(nbsim, top_level),
        "Result types": {kind.__name__: kind for kind in RESULT_TYPES},
        "Presets: `nbsim.systems`": select_names(
            systems, [name for name in systems.__all__ if not name.isupper()]
        ),
        "Exercises: `nbsim.checks`": select_names(
            checks, [name for name in checks.__all__ if name not in top_level]
        ),
        "Constants and units": {"constants": constants}
        | select_names(units, ["describe", "rounded"]),
        "Configuration files: `nbsim.classroom`": {
            "hub.configure": hub.configure,
            "grading.configure": grading.configure,
        },
    }


def iter_members(name, public_object):
    """Yield (qualified name, object) for `public_object` and its public methods and properties."""
    yield name, public_object
    if not inspect.isclass(public_object):
        return
    members = {}
    for base in reversed(public_object.__mro__):
        if base.__module__.startswith("nbsim"):
            members |= vars(base)
    for member_name, member in members.items():
        is_property = isinstance(member, property | functools.cached_property)
        is_public = not member_name.startswith("_") and member_name not in INTERNAL_MEMBERS
        if is_public and (is_property or inspect.isroutine(member)):
            yield f"{name}.{member_name}", getattr(public_object, member_name)


def list_parameters(public_object):
    """Return the parameters that a caller passes, or None if there is no signature to show."""
    if not callable(public_object) or public_object in [*RESULT_TYPES, nbsim.Run]:
        return None
    if inspect.isclass(public_object) and not inspect.isfunction(public_object.__init__):
        return None  # an exception with the built-in constructor
    parameters = inspect.signature(public_object).parameters.values()
    return [parameter for parameter in parameters if parameter.name != "self"]


def parse_docstring(public_object):
    """Return a numpydoc docstring's summary and its {section title: text}."""
    summary, *parts = re.split(r"^(\w[\w ]*)\n-{3,}\n", inspect.getdoc(public_object), flags=re.M)
    return summary.strip(), dict(zip(parts[::2], parts[1::2], strict=True))


def parse_fields(text):
    """Return (name, type, description) for each entry of a section such as Parameters."""
    entries = re.findall(r"^(\S.*?)(?: : (.*))?$((?:\n(?: .*)?$)*)", text, flags=re.M)
    return [(name, kind, textwrap.dedent(body).strip()) for name, kind, body in entries]


def render_field(name, kind, description):
    heading = f"- `{name}` ({kind})" if kind else f"- `{name}`"
    return f"{heading}: {textwrap.indent(description, '  ').strip()}" if description else heading


def render_section(title, text):
    if title in FIELD_SECTIONS:
        text = "\n".join(render_field(*field) for field in parse_fields(text))
    elif title == "Examples":
        text = re.sub(r"^>>>.*(\n.+)*", r"```pycon\n\g<0>\n```", text, flags=re.M)
    return f"**{title}**\n\n{text.strip()}"


def render_entry(name, public_object):
    blocks = [f"{'####' if '.' in name else '###'} {name}"]
    if (parameters := list_parameters(public_object)) is not None:
        # Types are in the Parameters section, and their repr differs between Python versions.
        untyped = [parameter.replace(annotation=parameter.empty) for parameter in parameters]
        call = f"{name}{inspect.Signature(untyped)}"
        blocks.append(f"```text\n{textwrap.fill(call, 100, subsequent_indent='    ')}\n```")
    summary, sections = parse_docstring(public_object)
    return "\n\n".join([*blocks, summary, *(render_section(*item) for item in sections.items())])


def render_reference():
    contents, body = [], []
    for title, objects in list_sections().items():
        links = ", ".join(f"[{name}](#{name.lower().replace('.', '')})" for name in objects)
        contents.append(f"- {title}: {links}")
        body.append(f"## {title}")
        for item in objects.items():
            body += [render_entry(*member) for member in iter_members(*item)]
    return "\n\n".join([HEADER.strip(), "\n".join(contents), *body]) + "\n"


if __name__ == "__main__":
    OUTPUT_PATH.write_text(render_reference(), encoding="utf-8", newline="\n")
