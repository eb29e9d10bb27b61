"""The Snakefile in every archive of format 1 and work directory of 0.1.0 imports this name."""

from fitstudy.paths import RULES

__all__ = ["RULES"]
