"""The manual's links, its index, its reference, and the README's program."""

import re
import runpy

import numpy as np
import pytest

from panda_core.paths import SHARE_DIR

DOCS = SHARE_DIR / "docs"
PAGES = sorted([*SHARE_DIR.glob("*.md"), *DOCS.glob("*.md")])


def prose_of(page):
    return re.sub(r"(?s)```.*?```", "", page.read_text())


def anchors_of(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose_of(page))
    return {re.sub(r"[^\w\- ]", "", text.lower()).replace(" ", "-") for text in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(SHARE_DIR)))
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", re.sub(r"`[^`\n]*`", "x", prose_of(page))):
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        assert target.exists() and (not anchor or anchor in anchors_of(target)), link


def test_the_index_has_every_page():
    listed = set(re.findall(r"\(([\w-]+\.md)\)", (DOCS / "README.md").read_text()))
    assert listed == {page.name for page in DOCS.glob("*.md")} - {"README.md"}


def test_the_reference_is_up_to_date():
    assert runpy.run_path(str(DOCS / "write_api.py"))["page"]() == (DOCS / "api.md").read_text()


def test_the_readmes_program_places_the_cube():
    (program,) = re.findall(r"(?s)```python\n(.*?)```", (SHARE_DIR / "README.md").read_text())
    exec(program.replace("Panda()", 'Panda.simulated("pick_and_place.xml")'), names := {})
    cube = names["arm"].simulator.data.body("cube").xpos
    np.testing.assert_allclose(cube, (0.5, 0.2, 0.22), atol=0.003)


@pytest.mark.parametrize(
    "page",
    [
        "cameras.md",
        "dynamics.md",
        "model.md",
        "ik-method.md",
        "contact.md",
        "own-controller.md",
        "grippers.md",
        "two-arms.md",
        "paths.md",
    ],
)
def test_a_pages_first_program_runs(page, capsys):
    exec(re.search(r"(?s)```python\n(.*?)```", (DOCS / page).read_text())[1], {})
    assert capsys.readouterr().out
