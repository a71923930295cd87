"""The manual's examples run, its links lead somewhere, and it names all that is public."""

import re
from pathlib import Path

import pytest

import nbsim
from nbsim import constants, systems

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def read_page(page):
    return page.read_text(encoding="utf-8")


def find_examples(page):
    return re.findall(r"^```python\n(.*?)^```", read_page(page), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", list(filter(find_examples, PAGES)), ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for example in find_examples(page):
        exec(compile(example, page.name, "exec"), names)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", read_page(page)):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", read_page(target), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_reference_names_everything_public():
    reference = read_page(ROOT / "docs" / "api.md")
    code = " ".join(re.findall(r"`[^`\n]+`|^#+ .*", reference, re.MULTILINE))
    names = {*nbsim.__all__, *systems.PRESETS, *filter(str.isupper, dir(constants))}
    for kind in (nbsim.Body, nbsim.System, nbsim.Run):
        names |= {name for name in dir(kind) if not name.startswith("_")} - {"count"}
    assert not names - set(re.findall(r"\w+", code))


def test_readme_lists_every_page():
    assert not [page.name for page in PAGES[1:] if f"docs/{page.name}" not in read_page(PAGES[0])]
