"""Losses, the penalized objective and its iterative solvers."""
