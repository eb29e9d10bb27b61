"""The user's cache directory, which is read-only in some containers and on some clusters."""

import os

from platformdirs import user_cache_path


def is_user_cache_writable() -> bool:
    """Return whether Snakemake can create or write its directory in the user's cache."""
    cache = user_cache_path("snakemake").absolute()
    nearest = next(path for path in (cache, *cache.parents) if os.path.exists(path))  # noqa: PTH110
    return nearest.is_dir() and os.access(nearest, os.W_OK)
