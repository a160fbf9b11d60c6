"""The workloads on a GPU, beside PyTorch's default and deterministic modes."""
