"""Reads a graph's edges from a NumPy file or a plain-text list."""

import csv
import re
import zipfile
from decimal import Decimal
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

ARRAY_NAMES = ("edges", "edge_index")
COLUMN_NAMES = (("source", "target"), ("src", "dst"), ("from", "to"))
# np.savetxt writes 7 as "7.000e+00". A bare "7.000" may mean seven thousand, so it is refused.
NUMBER = re.compile(r"\+?\d+(?!\.\d{3}$)(\.\d*)?([eE][-+]?\d{1,2})?")
# A spreadsheet's "#N/A" or "#REF!" is a bad cell, not a comment.
# NetworkX ends a line with the edge's attributes, in braces.
COMMENT = re.compile(r"(#(?!N/A|[A-Z/0]+[!?])|[%{]).*")


class EdgeFileError(Exception):
    """The file holds no edge list. The message says why."""


def read_edges(path: Path) -> NDArray[np.int64]:
    """The source and the target of each edge, as an array of shape (2, edges)."""
    try:
        edges = _read_array(path) if path.suffix.lower() in (".npz", ".npy") else _read_text(path)
    except OSError as error:
        raise EdgeFileError(error.strerror or str(error)) from error
    if edges.size == 0:
        raise EdgeFileError("it has no edges")
    return edges


def _load_array(path: Path) -> NDArray[np.generic]:
    with path.open("rb") as file:
        loaded = np.load(file)
        if isinstance(loaded, np.ndarray):
            return loaded
        names = [name for name in ARRAY_NAMES if name in loaded] or loaded.files
        if len(names) != 1:
            raise EdgeFileError(f"it needs one array named 'edges', but has {loaded.files}")
        return np.asarray(loaded[names[0]])


def _read_array(path: Path) -> NDArray[np.int64]:
    try:
        edges = _load_array(path)
    except (ValueError, EOFError, zipfile.BadZipFile) as error:
        raise EdgeFileError("it is damaged, or is not a NumPy file of numbers") from error
    if edges.dtype.kind not in "iu" or edges.ndim != 2 or 2 not in edges.shape:
        raise EdgeFileError(
            "the edges must be integers of shape (2, n) or (n, 2), "
            f"not {edges.dtype} of shape {edges.shape}"
        )
    ids = edges.astype(np.int64)
    if (ids < 0).any():
        raise EdgeFileError(f"{edges[ids < 0][0]} is not a node id")
    return ids if len(ids) == 2 else ids.T


def _split(line: str) -> list[str]:
    delimiter = next((mark for mark in "\t;,|" if mark in line), None)
    if delimiter is None:
        return [field.strip('"') for field in line.split()]
    rows = csv.reader([line], delimiter=delimiter, skipinitialspace=True)
    return [field.strip() for field in next(rows)]


def _node_id(field: str) -> int | None:
    if not NUMBER.fullmatch(field):
        return None
    value = Decimal(field)
    return int(value) if value < 2**63 and value == int(value) else None


def _named_columns(header: list[str]) -> tuple[int, int] | None:
    names = [name.lower() for name in header]
    for source, target in COLUMN_NAMES:
        if source in names and target in names:
            return names.index(source), names.index(target)
    # A data frame's row numbers have an empty heading.
    named = [column for column, name in enumerate(names) if name]
    return (named[0], named[1]) if len(named) >= 2 else None


def _read_text(path: Path) -> NDArray[np.int64]:
    """One edge a line. Headings may come first; # and % begin comments."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise EdgeFileError("it is not UTF-8 text, nor named .npz or .npy") from error
    if text.startswith("%%MatrixMarket"):
        raise EdgeFileError("it is a Matrix Market file; remove its first line and its size line")

    columns = (0, 1)
    edges: list[list[int]] = []
    for number, line in enumerate(text.split("\n"), start=1):
        fields = _split(COMMENT.sub("", line))
        if not any(fields):
            continue
        if not edges and not any(re.match(r"[-+]?\d", field) for field in fields[:2]):
            columns = _named_columns(fields) or columns
            continue
        ids = [_node_id(fields[column]) for column in columns if column < len(fields)]
        edge = [node for node in ids if node is not None]
        if len(edge) != 2:
            raise EdgeFileError(
                f"line {number} is {line[:60]!r}, but columns {columns[0] + 1} and "
                f"{columns[1] + 1} must hold node ids: whole numbers from 0 up"
            )
        edges.append(edge)
    return np.array(edges, dtype=np.int64).T
