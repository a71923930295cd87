"""The installed IPython and Pygments format a traceback that a student can read."""

import re
import subprocess
import sys

SCRIPT = """
from IPython.core.interactiveshell import InteractiveShell
shell = InteractiveShell.instance(colors="neutral")
shell.run_cell('def divide(text):\\n    return len(text) / 0\\ndivide("a")')
"""


def test_traceback_shows_source_lines_verbatim(tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    output = subprocess.check_output([sys.executable, "-c", SCRIPT], encoding="utf-8")
    lines = re.sub(r"\x1b\[[\d;]*m", "", output).splitlines()
    assert '----> 3 divide("a")' in lines
    assert "----> 2     return len(text) / 0" in lines
