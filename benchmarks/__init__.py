"""Benchmarks of fitstudy against reference implementations. See docs/benchmarks.md."""
