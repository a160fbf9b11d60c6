"""examples/train_graph.py."""

from dataclasses import asdict

import numpy as np
import pytest
from graph_files import generate_graph
from train_graph import main, train

SMALL = asdict(generate_graph(nodes=300, classes=3, words=30))


def output(folder, capsys, arrays):
    np.savez(folder / "graph.npz", **{k: v for k, v in arrays.items() if v is not None})
    main([str(folder / "graph.npz"), "--epochs", "2"])
    return capsys.readouterr().out.splitlines()[1:]


def test_it_learns_and_repeats_itself():
    graph = generate_graph()
    accuracy, digest = train(graph, 60, seed=0)
    assert accuracy > 0.8
    assert train(graph, 60, seed=0)[1] == digest


@pytest.mark.parametrize(
    "changes",
    [
        {"edges": SMALL["edges"].T[::-1, ::-1].astype(np.uint16)},
        {"edges": None, "edge_index": SMALL["edges"], "features": None, "x": SMALL["features"] > 0},
        {"features": np.asfortranarray(SMALL["features"].astype(">f8"))},
        {"train": None, "train_mask": np.isin(np.arange(300), SMALL["train"])},
        {"test": np.isin(np.arange(300), SMALL["test"]).astype(np.uint8)},
        {"labels": np.eye(3)[SMALL["labels"]]},
        {"labels": SMALL["labels"][:, None] + 1.0},
        {"labels": np.array(["ai", "db", "os"])[SMALL["labels"]]},
    ],
    ids=lambda changes: "-".join(changes),
)
def test_usual_forms_of_a_file_give_the_same_weights(changes, tmp_path, capsys):
    assert output(tmp_path, capsys, SMALL | changes) == output(tmp_path, capsys, SMALL)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"labels": None}, "no array 'labels'"),
        ({"edges": np.array([[0], [300]])}, "node 300"),
        ({"features": np.full((300, 2), np.nan)}, "finite"),
        ({"train": np.array([-1])}, "train must have"),
        ({"test": np.array([0.5])}, "test must be node ids"),
        ({"labels": np.zeros(7)}, "one class for each node"),
        ({"labels": np.linspace(0, 1, 300)}, "whole numbers"),
    ],
)
def test_a_bad_file_gets_a_message(changes, message, tmp_path, capsys):
    with pytest.raises(SystemExit, match=message):
        output(tmp_path, capsys, SMALL | changes)


def test_a_missing_or_damaged_file_gets_a_message(tmp_path):
    with pytest.raises(SystemExit, match="No such file"):
        main([str(tmp_path / "graph.npz")])
    (tmp_path / "graph.npz").write_text("0 1")
    with pytest.raises(SystemExit, match="damaged"):
        main([str(tmp_path / "graph.npz")])
