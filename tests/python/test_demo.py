"""examples/demo.py, and its reader of edge files."""

import re

import numpy as np
import pytest
from edge_files import EdgeFileError, read_edges

from support import ROOT, run_python

DEMO = ROOT / "examples" / "demo.py"
EDGES = [[0, 1200, 3], [1, 3, 0]]


@pytest.mark.parametrize(
    "text",
    [
        "0 1\n1200 3\n3 0",
        "# A graph\n# FromNodeId\tToNodeId\n0\t1\n1200\t3  # a comment\n\n3\t0\n",
        "\ufeffsource,target\r\n0,1\r\n1200,3\r\n3,0\r\n,\r\n",
        'My graph\n"weight";"Target";"Source"\n0,5;"1";"0"\n1;3;1200\n2;0;3\n',
        ",a,b\n0,0.0,1.0\n1,1200.0,3.0\n2,3.0,0.0\n",
        "0.000e+00 1.000e+00\n1.200e+03 3.000e+00\n3.000e+00 0.000e+00\n",
        "0 1 {}\n1200 3 {'weight': 2, 'colour': 'red'}\n3 0 {}\n",
    ],
    ids=["spaces", "comments", "windows", "named columns", "data frame", "savetxt", "networkx"],
)
def test_text_files(tmp_path, text):
    path = tmp_path / "edges.txt"
    path.write_bytes(text.encode())
    assert read_edges(path).tolist() == EDGES


def test_numpy_files(tmp_path):
    np.savez(tmp_path / "named.npz", labels=[1, 2], edges=np.int32(EDGES))
    np.savez(tmp_path / "unnamed.npz", EDGES)
    np.save(tmp_path / "pairs.npy", np.uint16(EDGES).T)
    assert [read_edges(path).tolist() for path in tmp_path.iterdir()] == [EDGES] * 3


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", b"source target\n", "no edges"),
        ("a.txt", b"0 1\n2\n", "line 2 is '2'"),
        ("a.txt", b"0 -1\n", "line 1 is '0 -1'"),
        ("a.txt", b"0.5 1\n", "line 1"),
        ("a.txt", b"1.000;2\n", "line 1"),
        ("a.txt", b"0,1\n#N/A,2\n", "line 2"),
        ("a.txt", b"0 1\n\xff\xfe", "not UTF-8"),
        ("a.mtx", b"%%MatrixMarket matrix\n3 3 1\n1 2\n", "Matrix Market"),
        ("a.npz", b"PK\x03\x04 cut short", "damaged"),
        ("a.npy", b"", "damaged"),
        ("a.npz", {"x": [1], "y": [2]}, "one array named 'edges'"),
        ("a.npz", {"edges": np.ones((2, 3))}, "not float64"),
        ("a.npz", {"edges": np.ones((3, 3), int)}, r"shape \(3, 3\)"),
        ("a.npz", {"edges": [[0, -4], [1, 2]]}, "-4 is not a node id"),
    ],
)
def test_bad_files(tmp_path, name, content, message):
    if isinstance(content, bytes):
        (tmp_path / name).write_bytes(content)
    else:
        np.savez(tmp_path / name, **content)
    with pytest.raises(EdgeFileError, match=message):
        read_edges(tmp_path / name)


def test_the_demo_checks_its_results(tmp_path):
    edges = np.random.default_rng(0).zipf(1.5, (5000, 2))
    np.savetxt(tmp_path / "edges.txt", edges, "%d")
    finished = run_python(DEMO, tmp_path / "edges.txt")
    assert finished.returncode == 0, finished.stdout + finished.stderr
    assert finished.stdout.count("agrees with NumPy") == 2
    digests = re.findall(r"digest with threads=\d: (\w+)", finished.stdout)
    assert digests == [digests[0]] * 3 + [digests[3]] * 3


def test_the_demo_explains_a_missing_file(tmp_path):
    finished = run_python(DEMO, tmp_path / "missing.npz")
    assert finished.returncode == 2
    assert finished.stderr == f"cannot read {tmp_path}/missing.npz: No such file or directory\n"
