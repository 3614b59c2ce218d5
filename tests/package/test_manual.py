import re

import pytest
from manual import PAGES, python_blocks
from processes import output_of, start_python


@pytest.mark.parametrize("page", [page for page in PAGES if python_blocks(page)], ids=lambda page: page.name)
def test_a_page_runs_as_a_script(page, tmp_path):
    # In a process of its own, since a page may register operators. Each line keeps its number in the page.
    source = ""
    for lines_before, code in python_blocks(page):
        source += "\n" * (lines_before - source.count("\n")) + code
    script = tmp_path / f"{page.stem}_md.py"
    script.write_text(source, encoding="utf-8")
    output_of(start_python("-W", "error::RuntimeWarning", script, cwd=tmp_path))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!\w+:)([^)#]+)[^)]*\)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
