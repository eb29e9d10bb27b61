"""Metrics: how each is computed, and how its uncertainty is estimated."""
