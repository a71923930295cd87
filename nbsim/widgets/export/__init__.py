"""Sliders that work with no Python: one HTML file with prerendered settings and a script."""

import html
import json
from typing import Any

from nbsim.widgets.panel import STATIC_DIRECTORY

SCRIPT_PATH, STYLE_PATH = STATIC_DIRECTORY / "sliders.js", STATIC_DIRECTORY / "sliders.css"
SLIDERS_MEDIA_TYPE = "application/vnd.nbsim.sliders+json"  # of the same data, as a cell's output

_PAGE_TEMPLATE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:;
      script-src 'unsafe-inline'; style-src 'unsafe-inline'">
<link rel="icon" href="data:,">
<title>{title}</title>
<style>{style}</style>
<body class="nbsim-page">
<main class="nbsim-sliders"><p>These sliders need a web browser, with JavaScript on.</p></main>
<script>{script}</script>
<script>nbsimSliders(document.querySelector("main"), {data});</script>
</html>
"""


def to_script_json(data: Any) -> str:
    """Return `data` as JSON with "<" escaped, so that no string can close a script element."""
    return json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")


def render_html(page_data: dict[str, Any], default_title: str) -> str:
    """Return the page for the result of `prerender_page`."""
    return _PAGE_TEMPLATE.format(
        title=html.escape(page_data["title"] or default_title),
        style=STYLE_PATH.read_text(encoding="utf-8"),
        script=SCRIPT_PATH.read_text(encoding="utf-8"),
        data=to_script_json(page_data),
    )
