"""Model-specific fitting kernels, and prediction."""
