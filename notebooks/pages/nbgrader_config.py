"""nbgrader's settings, for `nbsim mark`, the Formgrader, and nbgrader run in this directory."""

from pathlib import Path

from nbsim.classroom.grading import configure

c = get_config()  # type: ignore[name-defined]  # noqa: F821
configure(c, Path(__file__).parent)

# Override settings below. These are two of the defaults:
# c.Execute.timeout = 60  # seconds per cell
# c.CappedExecute.memory_gb = 2  # per notebook
