"""Imports PyTorch Geometric under any PyTorch."""

from typing import Any
from unittest import mock

import torch


def import_pyg() -> Any:
    """Release 2.8 scripts two classes as it loads, and PyTorch 2.16 has no torch.jit.script."""
    script = getattr(torch.jit, "script", lambda thing: thing)
    with mock.patch.object(torch.jit, "script", script, create=True):
        import torch_geometric
    return torch_geometric
