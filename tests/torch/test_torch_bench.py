"""bench.training."""

import importlib.util
import json

import pytest
import torch

import strew.torch as st
from bench.training.__main__ import main
from bench.training.jobs import JOBS, Setting
from torch_cases import FULL


@pytest.mark.filterwarnings("ignore:.*beta state")
@pytest.mark.parametrize("name", JOBS)
def test_the_ways_of_a_job_agree(name):
    if name.startswith(("gcn", "gat")) and not importlib.util.find_spec("torch_geometric"):
        pytest.skip("needs PyTorch Geometric")
    answers = []
    for way in JOBS[name].ways(Setting(scale=0.002)).values():
        answers.append([tensor.to_dense() for tensor in way()()])
        st.unpatch_pyg()
    for answer in answers[1:]:
        torch.testing.assert_close(answer, answers[0], rtol=1e-4, atol=1e-4)


@pytest.mark.skipif(not FULL, reason="starts four processes that import PyTorch")
def test_the_command(tmp_path, capsys):
    path = tmp_path / "training.json"
    main(["--jobs", "neighbour-max", "--scale", "0.02", "--rounds", "1", "--json", str(path)])
    ways = json.loads(path.read_text())["jobs"]["neighbour-max"]
    assert ways["gather and scatter"]["step_bytes"] > 0
    assert "| neighbour-max | strew, Groups" in capsys.readouterr().out
