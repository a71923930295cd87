"""The `nbsim` command: parse its arguments and dispatch to a subcommand."""

import argparse
import io
import re
import sys
import warnings
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from nbsim import diagnostics
from nbsim.classroom import launcher
from nbsim.classroom.course import copy_course, find_course_directory, prepare_grading_directory
from nbsim.diagnostics import format_pip_command
from nbsim.errors import NbsimError
from nbsim.runtime.files import WINDOWS_DEVICE_NAME

DEFAULT_COURSE_DIRECTORY = "my-course"

# The extra of pyproject.toml that a command needs, and the modules that show it is installed.
_EXTRA_BY_COMMAND = {
    "new": "classroom",
    "handout": "classroom",
    "report": "classroom",
    "mark": "marking",
    "site": "site",
}
_EXTRA_MODULES = {
    "classroom": ["jinja2", "nbclient", "nbformat"],
    "marking": ["nbgrader"],
    "site": ["myst_nb"],
}


def main(argv: list[str] | None = None) -> None:
    """Run the subcommand in `argv`, which defaults to the process's arguments."""
    parser = _build_parser()
    arguments, unparsed_arguments = parser.parse_known_args(argv)
    if unparsed_arguments and arguments.command != "start":
        parser.error(f"unrecognized arguments: {' '.join(unparsed_arguments)}")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # Windows redirects through an 8-bit code page
    warnings.filterwarnings("ignore", "Proactor event loop")  # harmless, from pyzmq on Windows
    try:
        _require_extra(arguments)
        _run_command(arguments, unparsed_arguments)
    except NbsimError as error:
        sys.exit(f"nbsim: {error}")


def _build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="nbsim", description="Learn gravity by simulating it.")
    parser.add_argument("--version", action="version", version=f"nbsim {version('nbsim')}")
    subparsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def add_command(name: str, summary: str, **options: Any) -> argparse.ArgumentParser:
        return subparsers.add_parser(
            name, help=summary, description=summary, allow_abbrev=False, **options
        )

    def add_directory(command: argparse.ArgumentParser, **options: Any) -> None:
        command.add_argument("directory", metavar="DIRECTORY", type=_resolve_path, **options)

    start_parser = add_command(
        "start",
        "Copy the lessons into your own directory, and open JupyterLab.",
        usage="nbsim start [DIRECTORY] [--teacher] [JupyterLab's options]",
        epilog=f"DIRECTORY defaults to {DEFAULT_COURSE_DIRECTORY}. Other options go to JupyterLab: "
        "--no-browser, --port 8899, or any other in the form --name=value.",
    )
    copy_parser = add_command("copy", "Copy the lessons without opening JupyterLab.")
    add_directory(
        copy_parser, nargs="?", default=DEFAULT_COURSE_DIRECTORY, help="default: %(default)s"
    )
    for command in start_parser, copy_parser:
        command.add_argument("--teacher", action="store_true", help="add the guide and solutions")

    new_parser = add_command("new", "Create a short working lesson here, for you to edit.")
    new_parser.add_argument("name", metavar="NAME")
    new_parser.add_argument(
        "--from", dest="base_lesson", metavar="N", help="start from the course's lesson N"
    )
    handout_parser = add_command("handout", "Test your lesson, and write the students' files.")
    handout_parser.add_argument("notebook", metavar="NAME.ipynb")
    add_directory(handout_parser)

    report_parser = add_command(
        "report", "Show how the class did, in report.html, report-teacher.html and report.csv."
    )
    mark_parser = add_command("mark", "Run the students' notebooks, and write grades.csv.")
    for command in report_parser, mark_parser:
        add_directory(command, help="the students' submissions, or a zip file of them")
        command.add_argument(
            "--lesson",
            action="append",
            default=[],
            metavar="NAME.ipynb",
            help="a lesson of your own, if it is not in the current directory",
        )
        command.add_argument(
            "--layout",
            metavar="NAME",
            help="how the submissions are named, if that is ambiguous: moodle, canvas, blackboard, "
            "brightspace, teams, directories, names or files",
        )
    mark_parser.add_argument(
        "--no-sandbox",
        dest="use_sandbox",
        action="store_false",
        help="run the students' code as you, with access to your files and the network",
    )
    mark_parser.add_argument(
        "--course",
        help=f"your copy of the course; default: the one you are in, or {DEFAULT_COURSE_DIRECTORY}",
    )

    add_command("doctor", "Test each component, and say how to fix what fails.")
    add_command("warm", "Compile the simulator now, so that no lesson waits for it.")
    site_parser = add_command("site", "Build the course as web pages that work offline.")
    add_directory(site_parser, nargs="?", default="site", help="default: %(default)s")
    return parser


def _run_command(arguments: argparse.Namespace, unparsed_arguments: list[str]) -> None:
    # Modules that need an extra are imported late, so that the other commands work without it.
    match arguments.command:
        case "start":
            launcher.require_jupyterlab()
            directory_name, options = launcher.split_start_arguments(unparsed_arguments)
            directory = _resolve_path(directory_name or DEFAULT_COURSE_DIRECTORY)
            with launcher.ensure_writable_home():
                copy_course(directory, teacher=arguments.teacher)
                launcher.launch_jupyterlab(directory, options, teacher=arguments.teacher)
        case "copy":
            copy_course(arguments.directory, teacher=arguments.teacher)
        case "new":
            from nbsim.classroom.authoring import create_lesson

            create_lesson(_resolve_notebook_path(arguments.name), arguments.base_lesson)
        case "handout":
            from nbsim.classroom.authoring.handout import write_handout

            write_handout(_resolve_notebook_path(arguments.notebook), arguments.directory)
        case "report":
            from nbsim.classroom.report import write_report

            write_report(_collect_submissions(arguments), Path.cwd())
        case "mark":
            from nbsim.classroom.grading.autograde import grade_collection

            course_directory = _resolve_path(
                arguments.course or str(find_course_directory() or DEFAULT_COURSE_DIRECTORY)
            )
            grade_collection(
                _collect_submissions(arguments),
                prepare_grading_directory(course_directory, arguments.directory),
                Path.cwd(),
                use_sandbox=arguments.use_sandbox,
            )
        case "doctor":
            smoke_tests = launcher.JUPYTER_CHECKS | diagnostics.SMOKE_TESTS
            sys.exit(0 if diagnostics.run_smoke_tests(smoke_tests) else 1)
        case "warm":
            launcher.warm_cache()
        case "site":
            from nbsim.classroom.site import build_site

            build_site(arguments.directory)


def _collect_submissions(arguments: argparse.Namespace) -> Any:
    from nbsim.classroom.submissions import collect_submissions

    return collect_submissions(
        arguments.directory, map(_resolve_notebook_path, arguments.lesson), arguments.layout
    )


def _require_extra(arguments: argparse.Namespace) -> None:
    is_teacher_copy = arguments.command == "copy" and arguments.teacher
    extra = "classroom" if is_teacher_copy else _EXTRA_BY_COMMAND.get(arguments.command)
    if extra and not all(map(find_spec, _EXTRA_MODULES[extra])):
        command = format_pip_command(f'-e ".[{extra}]"')
        raise NbsimError(
            f"This command needs nbsim's {extra!r} extra. In the project's directory, run:\n"
            f"    {command}"
        )


def _resolve_notebook_path(name: str) -> Path:
    """Return the absolute path of the notebook `name`, which must be valid on every platform."""
    stem = re.sub(r"\.ipynb$", "", name.strip(), flags=re.IGNORECASE)
    if not re.fullmatch(r'[^.<>:"|?*\\][^<>:"|?*\\]*', Path(f"{stem}.ipynb").name):
        raise NbsimError(
            f"{name!r} cannot be a lesson's name on every operating system. "
            'Start with a letter or a digit, and leave out < > : " | ? * and \\.'
        )
    if WINDOWS_DEVICE_NAME.fullmatch(Path(stem).name):
        raise NbsimError(f"Windows keeps the name {name!r} for a device. Choose another.")
    return Path(f"{stem}.ipynb").expanduser().absolute()


def _resolve_path(argument: str) -> Path:
    # Windows shells never expand ~, and other shells do not inside quotes.
    # Windows PowerShell completes a directory with a \, which arrives as " if the name has spaces.
    return Path(argument.removesuffix('"')).expanduser().resolve()
