from importlib.util import find_spec

import pytest

collect_ignore_glob = [] if find_spec("jax") else ["*.py"]


@pytest.fixture(autouse=True)
def _on_the_cpu_with_64_bits():
    import jax

    with jax.default_device(jax.devices("cpu")[0]), jax.enable_x64(True):
        yield
