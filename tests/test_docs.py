"""The examples of the README and of every page in docs/ run, and show what the pages say.

A page's `python` and `console` blocks run in order, in a folder that holds the example data:

- A `python` block that starts with `>>>` is a doctest. Any other only has to run.
- In a `console` block, each `$ patternmill ...` runs as on a terminal. What follows it, if anything, must
  match the screen, with `...` for any text.
- A block below the line `<!-- not run -->` is left out, as are blocks of other languages.
- A page with the line `<!-- needs spark -->` runs with the tests' session, which it has as `spark`.
"""

import doctest
import re
import shutil
from pathlib import Path

import pytest

from tests.cli.shell import EXAMPLES, run

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"(<!-- not run -->\s*)?^```(python|console)\n(.*?)^```", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ patternmill (.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
LENIENT = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def pages():
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]:
        text = page.read_text("utf-8")
        if blocks := [block[1:] for block in BLOCK.findall(text) if not block[0]]:
            marks = [pytest.mark.spark] if "<!-- needs spark -->" in text else []
            yield pytest.param(page.name, blocks, id=page.name, marks=marks)


@pytest.mark.parametrize(("page", "blocks"), list(pages()))
def test_examples(page, blocks, request, tmp_path, monkeypatch):
    names = {"__name__": "__main__"}
    if request.node.get_closest_marker("spark"):
        names["spark"] = request.getfixturevalue("spark")
    shutil.copytree(EXAMPLES, tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "110")
    for language, text in blocks:
        if language == "console":
            check_commands(text)
        elif text.startswith(">>>"):
            test = doctest.DocTestParser().get_doctest(text, names, page, page, 0)
            runner = doctest.DocTestRunner(verbose=False, optionflags=LENIENT)
            assert not runner.run(test, clear_globs=False).failed
            names = test.globs
        else:
            exec(compile(text, page, "exec"), names)


def check_commands(session):
    for command, expected in COMMAND.findall(session.replace("\\\n", "")):
        outcome = run(command, terminal=True)
        shown = re.sub(r"(?m)^Compiling kernels.*\n", "", outcome.out)
        assert (outcome.code != 0) == ("Error:" in expected), shown
        assert doctest.OutputChecker().check_output(expected or "...", shown, LENIENT), f"{command}\n{shown}"
