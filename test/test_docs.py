"""The manual against the code."""

import re
from pathlib import Path

import pytest

from scripts.commands_page import page

ROOT = Path(__file__).parent.parent
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("confseg_ros/starter/*.md")]


def anchors(path):
    headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_the_commands_page_is_what_the_parser_says():
    assert (ROOT / "docs/commands.md").read_text() == page()


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_every_link_leads_somewhere(path):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", path.read_text()):
        linked = path.parent / (target or path.name)
        assert linked.exists()
        assert not anchor or anchor in anchors(linked)


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"\(docs/([\w-]+\.md)\)", (ROOT / "README.md").read_text()))
    assert listed == {path.name for path in ROOT.glob("docs/*.md")}


def test_the_papers_table_names_code_that_exists():
    cells = re.findall(r"`(\w+/\w+\.py)`((?:[:,] `\w+`)*)", (ROOT / "docs/paper.md").read_text())
    assert cells
    for file, names in cells:
        source = (ROOT / "confseg_ros" / file).read_text()
        for name in re.findall(r"\w+", names):
            assert re.search(rf"^(def {name}\(|{name} = )", source, re.MULTILINE)
