"""The examples in the documentation run, and print what they show."""

import doctest
import importlib.util
import re

import pytest

import strew
from support import ROOT, threads

BLOCK = re.compile(r"^```(python|pycon)\n(.*?)^```", re.MULTILINE | re.DOTALL)
IMPORT = re.compile(r"^(?:>>> )?(?:import|from) (\w+)", re.MULTILINE)
PAGES = [
    page
    for page in [*ROOT.glob("README.md"), *sorted(ROOT.glob("docs/*.md"))]
    if BLOCK.search(page.read_text())
]


def can_run(code):
    modules = IMPORT.findall(code)
    if not all(importlib.util.find_spec(module) for module in modules):
        return False
    if re.search(r"\bcuda\b|\bcupy\b", code):
        return bool(importlib.util.find_spec("torch")) and __import__("torch").cuda.is_available()
    return True


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples(page):
    """A page's blocks share their names. One that needs a missing library or GPU is left out."""
    blocks = [code for _, code in BLOCK.findall(page.read_text()) if can_run(code)]
    if not blocks:
        pytest.skip("the examples need a GPU, or a library that is not installed")
    names = {}
    with threads(strew.get_num_threads()):
        for code in blocks:
            if not code.startswith(">>>"):
                exec(compile(code, page.name, "exec"), names)
                continue
            session = doctest.DocTestParser().get_doctest(code, names, page.name, None, 0)
            runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS)
            assert runner.run(session, clear_globs=False).failed == 0
            names = session.globs


def test_cpp_blocks_come_from_the_programs_that_ctest_runs():
    programs = "".join(path.read_text() for path in ROOT.glob("examples/*.cc"))
    page = (ROOT / "docs" / "cpp.md").read_text()
    blocks = re.findall(r"^```cpp\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
    assert blocks
    assert [code for code in blocks if code not in programs] == []


def test_every_public_name_is_documented():
    page = (ROOT / "docs" / "python.md").read_text()
    assert [name for name in strew.__all__ if name not in page] == []
