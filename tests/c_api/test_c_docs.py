"""docs/c.md shows code that runs, and names all that the header declares."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs" / "c.md").read_text()


def test_blocks_come_from_the_examples_that_ctest_runs():
    paths = [*ROOT.glob("examples/*.c"), ROOT / "examples" / "onnxruntime_rewrite.py"]
    examples = "".join(path.read_text() for path in paths)
    blocks = re.findall(r"^```(?:c|py)\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL)
    assert blocks
    assert [code for code in blocks if code not in examples] == []


def test_every_public_name_is_documented():
    header = re.sub("//.*", "", (ROOT / "include" / "strew" / "strew_c.h").read_text())
    names = set(re.findall(r"\b(?:strew_|Strew|STREW_)\w+", header))
    assert len(names) > 50
    short = {re.sub("^STREW_REDUCE_|_query$", "", name) for name in names}
    assert sorted(short - set(re.findall(r"\w+", PAGE))) == []
