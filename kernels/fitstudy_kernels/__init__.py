"""Numerical kernels compiled by numba. They take and return NumPy arrays.

Results are bit-identical on every processor and thread count: no kernel uses fastmath, BLAS, libm,
or a summation order that depends on the threads. Kernels do not check array bounds.
"""
