"""Run from the repository root: python -m benchmarks [SUITE]..."""

import json
import warnings
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

import click

from benchmarks.datasets import SHAPES, DatasetShape
from benchmarks.reporting import TABLE_HEADER, draw_chart, format_summary, format_table_row
from benchmarks.timing import BenchmarkResult

SUITES = (
    "kernels",
    "models",
    "penalized",
    "trees",
    "resampling",
    "workflows",
    "cores",
    "scaling",
    "shapes",
)


@click.command()
@click.argument("suites", nargs=-1, type=click.Choice(SUITES))
@click.option(
    "--shape",
    "shape_names",
    multiple=True,
    type=click.Choice(list(SHAPES)),
    help="Run the suites of kernels and fits on this dataset only. May be repeated.",
)
@click.option(
    "--peer-python",
    default=".venv/peers/bin/python",
    show_default=True,
    help="An interpreter with benchmarks/requirements.txt installed, for the suites of fits.",
)
@click.option("--chart", type=click.Path(path_type=Path), help="Also plot the ratios to this SVG.")
@click.option(
    "--results",
    "results_path",
    type=click.Path(path_type=Path),
    help="Append to this JSON Lines file. The summary and the chart then include its earlier runs.",
)
def main(
    suites: tuple[str, ...],
    shape_names: tuple[str, ...],
    peer_python: str,
    chart: Path | None,
    results_path: Path | None,
) -> None:
    """Time fitstudy and its peers, and print Markdown tables. The default is every suite."""
    warnings.simplefilter("ignore")  # Peers are deliberately stopped before they converge.
    shapes, results = [SHAPES[name] for name in shape_names or SHAPES], []
    for suite in suites or SUITES:
        print(f"\n{TABLE_HEADER}")
        for result in _run_suite(suite, shapes, peer_python):
            print(format_table_row(result), flush=True)
            results.append(result)
            if results_path:
                with results_path.open("a") as stream:
                    print(json.dumps(result), file=stream)
    if results_path:
        results = load_results(results_path)
    print(f"\n{format_summary(results)}")
    if chart:
        draw_chart(results, chart)


def load_results(path: Path) -> list[BenchmarkResult]:
    """Return the latest result in `path` for each task and shape."""
    results = (BenchmarkResult(*json.loads(line)) for line in path.read_text().splitlines())
    return list({(result.task, result.shape): result for result in results}.values())


def _run_suite(
    suite: str, shapes: list[DatasetShape], peer_python: str
) -> Iterator[BenchmarkResult]:
    with_peers = dict.fromkeys(("models", "penalized", "trees"), (shapes, peer_python))
    arguments = {"kernels": (shapes,), **with_peers}.get(suite, ())
    return import_module(f"benchmarks.bench_{suite}").run_suite(*arguments)


if __name__ == "__main__":
    main()
