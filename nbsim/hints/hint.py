"""A hint, and how it is displayed below a cell."""

import html
from typing import NamedTuple
from urllib.parse import quote

from nbsim.runtime.environment import get_shell

# A click selects the button's cell, and JupyterLab then runs the commands that the button names.
# In other front ends the button would do nothing, so there it is styled as plain text.
RERUN_BUTTON_HTML = """<style>.nbsim-resume { all: unset }
.jp-OutputArea .nbsim-resume { all: revert; font: inherit; line-height: 1.4; cursor: pointer }
</style><button class="nbsim-resume" data-commandlinker-command="apputils:run-all-enabled"
data-commandlinker-args='{"commands": ["notebook:run-all-above", "notebook:run-cell"], "args": {}}'
>run this cell and all above it</button>"""
# The classes stop MathJax from typesetting a line with two dollar signs.
_BOX_HTML = """\
<div class="nbsim-advice tex2jax_ignore mathjax_ignore" role="note" style="margin: 4px 0;
padding: 6px 12px; border-left: 4px solid #e69f00; line-height: 1.6">{}</div>"""

_CODE_HTML = '<pre style="margin: 4px 0; white-space: pre-wrap">{}</pre>'
_LINK_HTML = '<a href="#cell-id={}">Go to that cell</a>'


class Hint(NamedTuple):
    """A suggested fix for a mistake in a student's code."""

    text: str
    code: str = ""  # a line to type, or to look for
    kind: str = ""  # of mistake, by which an exercise can override `text`
    needs_rerun: bool = False  # whether running the cells above is the fix
    cell_id: str = ""  # of a cell to link to

    def __str__(self) -> str:
        return (
            self.text
            + (self.code and f"\n    {self.code}")
            + ("\nTo catch up, run this cell and all above it." if self.needs_rerun else "")
        )

    def display(self) -> None:
        """Display the hint below the running cell, as plain text and as HTML."""
        markup = (
            f"<b>Hint.</b> {html.escape(self.text)}"
            + (self.code and _CODE_HTML.format(html.escape(self.code)))
            + (self.cell_id and _LINK_HTML.format(quote(self.cell_id)))
            + (f"<br>To catch up, {RERUN_BUTTON_HTML}" if self.needs_rerun else "")
        )
        get_shell().display_pub.publish(
            {"text/plain": f"Hint. {self}", "text/html": _BOX_HTML.format(markup)}
        )
