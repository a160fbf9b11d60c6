"""Trains a two-layer graph convolutional network. Two runs end with the same weights."""

import argparse
import hashlib
import sys
from pathlib import Path

import torch
from graph_files import Graph, GraphFileError, generate_graph, read_graph
from torch import Tensor
from torch.nn.functional import cross_entropy, dropout
from tqdm import trange

import strew.torch as st


class SparseMatrix:
    """Both indices are grouped, so neither a product nor its gradient sorts anything."""

    def __init__(
        self, rows: Tensor, columns: Tensor, values: Tensor, shape: tuple[int, int]
    ) -> None:
        self.rows, self.columns = st.Groups(rows, shape[0]), st.Groups(columns, shape[1])
        self.values = values

    def times(self, dense: Tensor, drop: float = 0.0) -> Tensor:
        weights = dropout(self.values, drop)
        return st.sparse_segment_sum(dense, self.columns, self.rows, weights=weights)


def adjacency(edges: Tensor, nodes: int) -> SparseMatrix:
    """Undirected, with self-loops, and scaled by the roots of both degrees."""
    loops = torch.arange(nodes, device=edges.device).expand(2, nodes)
    sources, targets = torch.cat([edges, edges.flip(0), loops], dim=1)
    links = (targets * nodes + sources).unique()
    rows, columns = links // nodes, links % nodes
    scale = rows.bincount().rsqrt()
    return SparseMatrix(rows, columns, scale[rows] * scale[columns], (nodes, nodes))


def normalized(features: Tensor) -> SparseMatrix:
    rows, columns = features.nonzero(as_tuple=True)
    values = features[rows, columns]
    totals = st.gather(st.segment_sum(values.abs(), rows), rows)
    return SparseMatrix(rows, columns, values / totals, features.shape)


class Network(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, features: int, classes: int, hidden: int = 32) -> None:
        super().__init__()
        self.first = torch.nn.Parameter(
            torch.nn.init.xavier_uniform_(torch.empty(features, hidden))
        )
        self.second = torch.nn.Linear(hidden, classes)

    def forward(self, features: SparseMatrix, links: SparseMatrix) -> Tensor:
        drop = 0.5 if self.training else 0.0
        hidden = links.times(features.times(self.first, drop)).relu()
        return self.second(links.times(dropout(hidden, drop)))


def train(graph: Graph, epochs: int, seed: int, device: str = "cpu") -> tuple[float, str]:
    """The accuracy on the test nodes, and a digest of the weights."""
    torch.manual_seed(seed)
    edges, dense, labels = (
        torch.as_tensor(array, device=device)
        for array in (graph.edges, graph.features, graph.labels)
    )
    features, links = normalized(dense), adjacency(edges, len(dense))
    network = Network(dense.shape[1], int(labels.max()) + 1).to(device)
    optimizer = torch.optim.Adam(network.parameters(), lr=0.01, weight_decay=5e-4)
    known = st.Groups(graph.train).to(device)

    progress = trange(epochs, desc="Training", unit="epoch")
    for _ in progress:
        optimizer.zero_grad()
        loss = cross_entropy(st.gather(network(features, links), known), st.gather(labels, known))
        loss.backward()
        optimizer.step()
        progress.set_postfix(loss=f"{loss.item():.3f}", refresh=False)

    with torch.no_grad():
        is_right = network.eval()(features, links).argmax(1) == labels
        weights = torch.nn.utils.parameters_to_vector(network.parameters()).cpu().numpy()
    return is_right[graph.test].float().mean().item(), hashlib.sha256(weights).hexdigest()


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "file",
        nargs="?",
        type=Path,
        help="an .npz of edges, features, labels, train and test; by default a generated graph",
    )
    parser.add_argument("--epochs", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--device", default="cpu", help='such as "cuda"')
    args = parser.parse_args(arguments)
    try:
        graph = read_graph(args.file) if args.file else generate_graph()
    except GraphFileError as error:
        sys.exit(f"Cannot read {args.file}: {error}")
    print(f"{len(graph.features):,} nodes, {graph.edges.shape[1]:,} edges")
    accuracy, digest = train(graph, args.epochs, args.seed, args.device)
    print(f"Accuracy on {len(graph.test):,} test nodes: {accuracy:.1%}")
    print(f"SHA-256 of the weights: {digest}")


if __name__ == "__main__":
    main()
