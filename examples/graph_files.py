"""Graphs with features and labels: read from a NumPy archive, or generated."""

import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from edge_files import EdgeFileError, read_edges
from numpy.typing import NDArray

# Each array also goes by PyTorch Geometric's name.
NAMES = {
    "features": ("features", "x"),
    "labels": ("labels", "y"),
    "train": ("train", "train_mask"),
    "test": ("test", "test_mask"),
}


@dataclass(frozen=True)
class Graph:
    edges: NDArray[np.int64]  # (2, edges)
    features: NDArray[np.float32]  # (nodes, features)
    labels: NDArray[np.int64]
    train: NDArray[np.int64]  # Node ids, as is `test`.
    test: NDArray[np.int64]


class GraphFileError(Exception):
    """The file holds no such graph. The message says why."""


def generate_graph(nodes: int = 3000, classes: int = 7, words: int = 700) -> Graph:
    """Like a citation graph: most links, and some of a paper's words, stay within its subject."""
    rng = np.random.default_rng(0)
    labels = np.arange(nodes) % classes

    def drawn(subjects: NDArray[np.int64], size: int, loyalty: float) -> NDArray[np.int64]:
        anywhere = rng.integers(size, size=subjects.shape)
        related = rng.integers(size // classes, size=subjects.shape) * classes + subjects
        return np.where(rng.random(subjects.shape) < loyalty, related, anywhere)

    sources = np.repeat(np.arange(nodes), 3)
    features = np.zeros((nodes, words), np.float32)
    np.put_along_axis(features, drawn(np.tile(labels[:, None], 18), words, 0.25), 1, axis=1)
    edges = np.stack([sources, drawn(labels[sources], nodes, 0.75)])
    return Graph(edges, features, labels, np.arange(20 * classes), np.arange(nodes // 2, nodes))


def read_graph(path: Path) -> Graph:
    arrays = _load(path)
    try:
        edges = read_edges(path)
    except EdgeFileError as error:
        raise GraphFileError(str(error)) from error

    features = arrays["features"]
    if features.ndim != 2 or features.dtype.kind not in "biuf" or not np.isfinite(features).all():
        raise GraphFileError(f"features must be a matrix of finite numbers, not {_kind(features)}")
    nodes = len(features)
    if edges.max() >= nodes:
        raise GraphFileError(f"an edge has node {edges.max()}, but features has {nodes} rows")
    train, test = (_node_ids(name, arrays[name], nodes) for name in ("train", "test"))
    labels = _labels(arrays["labels"], nodes, np.concatenate([train, test]))
    return Graph(edges, features.astype(np.float32), labels, train, test)


def _kind(array: NDArray[Any]) -> str:
    return f"{array.dtype} of shape {array.shape}"


def _load(path: Path) -> dict[str, NDArray[Any]]:
    if path.suffix.lower() != ".npz":
        raise GraphFileError("it must be a NumPy archive, named .npz")
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
            found = {key: [n for n in names if n in archive] for key, names in NAMES.items()}
            if missing := [key for key, names in found.items() if not names]:
                raise GraphFileError(f"it has no array '{missing[0]}', only {archive.files}")
            return {key: archive[names[0]] for key, names in found.items()}
    except OSError as error:
        raise GraphFileError(error.strerror or str(error)) from error
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise GraphFileError("it is damaged, or is not a NumPy archive of numbers") from error


def _node_ids(name: str, array: NDArray[Any], nodes: int) -> NDArray[np.int64]:
    if array.shape == (nodes,) and array.dtype.kind in "biuf" and np.isin(array, (0, 1)).all():
        array = np.flatnonzero(array)
    if array.ndim != 1 or array.dtype.kind not in "iu":
        raise GraphFileError(f"{name} must be node ids or a mask of the nodes, not {_kind(array)}")
    if array.size == 0 or array.min() < 0 or array.max() >= nodes:
        raise GraphFileError(f"{name} must have some of the nodes 0 to {nodes - 1}, and no others")
    return np.unique(array).astype(np.int64)


def _labels(array: NDArray[Any], nodes: int, used: NDArray[np.int64]) -> NDArray[np.int64]:
    """Classes numbered from 0. Nodes that are not `used` may have any label, such as -1."""
    if array.shape == (nodes, 1):
        array = array[:, 0]
    elif array.ndim == 2 and len(array) == nodes and ((array[used] != 0).sum(1) == 1).all():
        array = array.argmax(1)
    if array.shape != (nodes,):
        raise GraphFileError(f"labels must have one class for each node, but is {_kind(array)}")
    if array.dtype.kind == "f" and not (array[used] % 1 == 0).all():
        raise GraphFileError("labels must be classes: whole numbers or names")
    labels = np.zeros(nodes, np.int64)
    labels[used] = np.unique(array[used], return_inverse=True)[1]
    return labels
