import re
import subprocess
import sys
from pathlib import Path

import pytest

import patternmill as pm

ROOT = Path(__file__).parents[1]


def test_every_public_name_loads_and_is_in_the_reference():
    reference = (ROOT / "docs" / "api.md").read_text("utf-8")
    assert all(getattr(pm, name) for name in pm.__all__)
    assert [name for name in pm.__all__ if not re.search(rf"`{name}\b", reference)] == []


def test_links_between_pages_lead_somewhere():
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    links = [(page, to) for page in pages for to in re.findall(r"\]\(([^):#]+)[)#]", page.read_text("utf-8"))]
    assert [(page.name, to) for page, to in links if not (page.parent / to).exists()] == []


@pytest.mark.process
def test_importing_loads_no_heavy_library():
    script = "import sys, patternmill; print(*{'numba', 'numpy', 'pyarrow'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "\n"
