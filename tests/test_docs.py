"""The examples of the README and the user's guides run, and show what the pages say.

A page's `python` and `console` blocks run in order, in a folder that holds the example data. A block below
the line `<!-- not run -->` is left out.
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


@pytest.mark.parametrize("page", ["README.md", "docs/tutorial.md", "docs/command-line.md", "docs/report.md"])
def test_examples(page, tmp_path, monkeypatch):
    shutil.copytree(EXAMPLES, tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "110")
    blocks = [block[1:] for block in BLOCK.findall((ROOT / page).read_text("utf-8")) if not block[0]]
    assert blocks
    names = {}
    for language, text in blocks:
        if language == "console":
            check_commands(text)
        elif text.startswith(">>>"):
            test = doctest.DocTestParser().get_doctest(text, names, page, page, 0)
            assert (
                not doctest.DocTestRunner(verbose=False, optionflags=LENIENT)
                .run(test, clear_globs=False)
                .failed
            )
            names = test.globs
        else:
            exec(compile(text, page, "exec"), names)


def check_commands(session):
    for command, expected in COMMAND.findall(session.replace("\\\n", "")):
        outcome = run(command, terminal=True)
        shown = re.sub(r"(?m)^Compiling kernels.*\n", "", outcome.out)
        assert (outcome.code != 0) == ("Error:" in expected), shown
        assert doctest.OutputChecker().check_output(expected or "...", shown, LENIENT), f"{command}\n{shown}"
