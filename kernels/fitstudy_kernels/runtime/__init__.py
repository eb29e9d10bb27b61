"""Compilation, caching, signal handling and threads for the kernels."""
