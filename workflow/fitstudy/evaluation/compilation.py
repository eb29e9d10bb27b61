"""Compiling the kernels that some studies need on all cores, before anything waits for them.

A kernel is compiled on its first call, so each task here runs on a few synthetic rows.
"""

import os
import platform
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache, partial
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path
lazy import multiprocessing

from fitstudy.models.hyperparameters import Hyperparameters
from fitstudy.models.registry import get_model_spec
from fitstudy.parallel import can_fork, run_tasks
from fitstudy.study.schema import Study
from fitstudy_kernels.runtime.cache import get_cache_directory
lazy from fitstudy.evaluation import example_calls

MAX_WORKER_COUNT = 6  # as many as there are shared tasks
_PATH_SUFFIX = "-path"  # marks a kind with an L1 or `auto` penalty, which needs other kernels
_get_version = cache(version)


def list_missing_variants(studies: Iterable[Study]) -> list[str]:
    """Return the kinds of `studies` whose kernels this machine has not compiled yet."""
    variants = {
        _name_variant(candidate.hyperparameters)
        for study in studies
        for candidate in study.candidates
        if get_model_spec(candidate.hyperparameters.kind).specialize is None  # it has kernels
    }
    flag_directory = _get_flag_directory()
    return sorted(variant for variant in variants if not (flag_directory / variant).exists())


def compile_kernels(
    studies: Iterable[Study], worker_count: int, print_line: Callable[[str], object]
) -> None:
    """Compile what the cache lacks for `studies`, and announce that with `print_line`."""
    if not (missing := list_missing_variants(studies)):
        return
    flag_directory = _get_flag_directory()
    with suppress(OSError):
        flag_directory.mkdir(parents=True, exist_ok=True)
    if not os.access(flag_directory, os.W_OK):  # No other process would get the kernels.
        return
    worker_count = min(worker_count, MAX_WORKER_COUNT) if can_fork() else 1
    kinds = dict.fromkeys(variant.removesuffix(_PATH_SUFFIX) for variant in missing)
    cores = f"{worker_count} cores" if worker_count > 1 else "1 core"
    print_line(f"Compiling kernels for {', '.join(kinds)} on {cores}. Later runs reuse them.")
    shared_tasks, kind_tasks = _list_tasks(missing)
    if worker_count > 1:  # New workers for the kinds would have to type the shared callees again.
        shared_tasks += [
            multiprocessing.get_context("fork").Barrier(worker_count).wait
        ] * worker_count
    list(run_tasks(shared_tasks + kind_tasks, worker_count))
    with suppress(OSError):  # a full disk only costs time
        for variant in missing:
            (flag_directory / variant).touch()


def _name_variant(hyperparameters: Hyperparameters) -> str:
    penalty = hyperparameters.penalty
    return hyperparameters.kind + (_PATH_SUFFIX if penalty.l1 or penalty.auto_options else "")


def _list_tasks(variants: list[str]) -> tuple[list[Callable[[], object]], ...]:
    """Return the tasks that need no other's kernels, the longest first, and those that do."""
    fits, has_normal_equation = defaultdict(list), False
    for variant in variants:
        kind = variant.removesuffix(_PATH_SUFFIX)
        spec = get_model_spec(kind)
        has_normal_equation |= spec.has_normal_equation
        group = spec.compilation_group if kind == variant else "path"
        fits[group].append(partial(example_calls.fit_kind, kind, has_path=kind != variant))
    shared_tasks: list[Callable[[], object]] = [
        example_calls.compute_statistics,
        example_calls.evaluate_predictions,
    ]
    if has_normal_equation:
        shared_tasks.insert(0, example_calls.factorize_precisely)
    if "iterative" in fits:
        shared_tasks.insert(0, example_calls.minimize_loss)
    shared_tasks[:0] = fits.pop("trees", ())
    return shared_tasks, [partial(_call_each, calls) for calls in fits.values()]


def _call_each(calls: Iterable[Callable[[], None]]) -> None:
    for call in calls:
        call()


def _get_flag_directory() -> Path:
    """Its path covers all that makes numba recompile. A wrong flag would only cost time."""
    key = [platform.node(), os.environ.get("NUMBA_CPU_NAME"), sys.version]
    key += map(_get_version, ("llvmlite", "numba", "numpy"))
    return get_cache_directory() / f"compiled-{sha256(repr(key).encode()).hexdigest()[:16]}"
