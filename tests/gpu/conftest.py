import os

# Otherwise JAX takes most of the GPU's memory, and leaves PyTorch and CuPy little.
os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
