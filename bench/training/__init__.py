"""Training steps with strew.torch, beside PyTorch and PyTorch Geometric."""
