"""DistributedDataParallel and DTensor, on two gloo ranks over loopback."""

import os
import subprocess
import sys
from pathlib import Path


def test_two_ranks_give_the_single_process_bits(tmp_path):
    script = Path(__file__).with_name("torch_ranks.py")
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}
    ranks = [
        subprocess.Popen(
            [sys.executable, script, str(rank), tmp_path / "meeting"],
            env=environment,
            stdout=subprocess.PIPE,
            text=True,
        )
        for rank in range(2)
    ]
    try:
        outputs = [rank.communicate(timeout=600)[0] for rank in ranks]
    finally:
        for rank in ranks:
            rank.kill()
    assert [rank.returncode for rank in ranks] == [0, 0]
    assert all(output.endswith("data parallel\nsharded\n") for output in outputs)
