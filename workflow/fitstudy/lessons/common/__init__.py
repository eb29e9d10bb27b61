"""Computations and plots that lessons of several chapters share."""
