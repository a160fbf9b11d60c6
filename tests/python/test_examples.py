"""The NumPy examples are right, and docs/examples.md quotes their code and their output."""

import re
import runpy

import numpy as np
import pandas as pd
import pytest
from embedding_update import step
from group_by import summarise
from voxel_pooling import pool
from z_buffer import render

from support import ROOT

SECTION = re.compile(
    r"\(\.\./(examples/\w+\.py)\).*?```python\n(.*?)```.*?```text\n(.*?)```", re.DOTALL
)
SECTIONS = SECTION.findall((ROOT / "docs" / "examples.md").read_text())


def test_the_page_has_all_four():
    assert len(SECTIONS) == 4


@pytest.mark.parametrize(("path", "code", "output"), SECTIONS, ids=[path for path, *_ in SECTIONS])
def test_the_page_quotes_the_program(path, code, output, capsys):
    assert code in (ROOT / path).read_text()
    runpy.run_path(str(ROOT / path), run_name="__main__")
    assert capsys.readouterr().out == output


def test_group_by_agrees_with_pandas():
    rng = np.random.default_rng(0)
    customer, amount = rng.choice(rng.integers(2**60, size=50), 2000), rng.integers(100, size=2000)
    by = pd.Series(amount).groupby(customer)
    exact = {
        "customer": by.size().index,
        "orders": by.size(),
        "total": by.sum(),
        "largest": by.max(),
        "its order": by.idxmax(),
    }
    summary = summarise(customer, amount)
    for name, column in exact.items():
        assert summary[name].tolist() == column.tolist()
    np.testing.assert_allclose([summary["mean"], summary["std"]], [by.mean(), by.std(ddof=0)])


def test_voxel_pooling_agrees_with_a_loop():
    rng = np.random.default_rng(0)
    points, features = rng.standard_normal((500, 3)), rng.standard_normal((500, 4))
    cells = np.floor(points - points.min(axis=0))
    voxels, centroids, pooled = pool(points, features, 1.0)
    assert voxels.tolist() == np.unique(cells, axis=0).tolist()
    for voxel, centroid, top in zip(voxels, centroids, pooled, strict=True):
        inside = (cells == voxel).all(axis=1)
        np.testing.assert_allclose(centroid, points[inside].mean(axis=0))
        assert top.tolist() == features[inside].max(axis=0).tolist()


def test_z_buffer_agrees_with_a_loop():
    rng = np.random.default_rng(0)
    pixels, depth = rng.integers(-2, 14, (400, 2)), rng.integers(3, size=400).astype(np.float32)
    colour = rng.integers(1, 256, (400, 3), np.uint8)
    image, nearest = np.zeros((9, 12, 3), np.uint8), np.full((9, 12), np.inf)
    for (row, column), z, rgb in zip(pixels, depth, colour, strict=True):
        if 0 <= row < 9 and 0 <= column < 12 and z < nearest[row, column]:
            image[row, column], nearest[row, column] = rgb, z
    assert [array.tolist() for array in render(pixels, depth, colour, (9, 12))] == [
        image.tolist(),
        nearest.tolist(),
    ]


def test_embedding_update_agrees_with_dense_matrices():
    rng = np.random.default_rng(0)
    table, wanted = rng.standard_normal((40, 3)), rng.standard_normal((4, 3))
    tokens, offsets = rng.integers(10, size=12), np.array([0, 5, 5, 6, 12])
    means = np.zeros((4, 40))
    for bag, members in enumerate(np.split(tokens, offsets[1:-1])):
        np.add.at(means[bag], members, 1 / max(len(members), 1))
    error = means @ table - wanted
    expected = table - means.T @ error
    assert step(table, tokens, offsets, wanted) == pytest.approx((error**2).sum() / 2)
    np.testing.assert_allclose(table, expected)
