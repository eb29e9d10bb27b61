"""Signal handlers during long kernel calls.

Each `prepare_*` function returns a call that takes from seconds to days if `is_long` is true, and
otherwise a short call that compiles the same kernels.
"""

import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest

from fitstudy import estimators
from fitstudy_kernels.design_matrix import pack_tiles
from fitstudy_kernels.linalg.gram import (
    compute_gram_matrices,
    compute_moments,
    compute_precise_gram,
)
from fitstudy_kernels.linalg.lu import invert_matrices
from fitstudy_kernels.linalg.normal_equation import TermMetadata, factorize_gram
from fitstudy_kernels.models.kmeans import run_lloyd, select_initial_rows
from fitstudy_kernels.models.prediction import SCORES, predict_layered
from fitstudy_kernels.optimize.layers import build_layers
from fitstudy_kernels.optimize.losses import SOFTMAX, Loss
from fitstudy_kernels.optimize.objective import Objective
from fitstudy_kernels.optimize.search_directions import Preconditioner
from fitstudy_kernels.optimize.solvers import (
    BFGS,
    CONJUGATE_GRADIENT,
    GRADIENT_DESCENT,
    LBFGS,
    NEWTON,
    NO_TRACE,
    SolverOptions,
    minimize_objective,
)

MAX_STEPS = 10**7

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def make_table(row_count, column_count):
    return np.random.default_rng(0).normal(size=(row_count, column_count))


def make_repeated_rows(make_design, is_long):
    """Return a design, its rows and its term count, with much work in little memory."""
    term_count, row_count = (1000, 2 * 10**7) if is_long else (3, 3)
    design = make_design(make_table(2, term_count - 1))
    return design, np.zeros(row_count, np.int64), term_count


def prepare_gram(make_design, is_long):
    design, rows, _ = make_repeated_rows(make_design, is_long)
    return partial(
        compute_gram_matrices, design, np.ones((2, 1)), rows, np.array([len(rows)]), True
    )


def prepare_precise_gram(make_design, is_long):
    design, rows, term_count = make_repeated_rows(make_design, is_long)
    return partial(compute_precise_gram, design, np.ones((2, 1)), rows, np.zeros(term_count + 1))


def prepare_moments(make_design, is_long):
    design, rows, _ = make_repeated_rows(make_design, is_long)
    return partial(compute_moments, design, rows, np.array([len(rows)]))


def prepare_prediction(make_design, is_long):
    design, rows, term_count = make_repeated_rows(make_design, is_long)
    model = (np.zeros(term_count), build_layers(term_count, 1), np.ones(term_count))
    return partial(predict_layered, design, rows, SCORES, np.empty((len(rows), 1)), *model)


def prepare_factorization(make_design, is_long):
    size = 4000 if is_long else 2
    metadata = TermMetadata(np.ones(size), np.zeros(size))
    return partial(factorize_gram, np.eye(size), np.zeros(size), metadata, 0.0, True, True)


def prepare_inversion(make_design, is_long):
    return partial(invert_matrices, np.eye(2000 if is_long else 2)[None])


def prepare_kmeans(make_design, is_long):
    points = make_table(10**6 if is_long else 4, 2)
    return partial(run_lloyd, points, points[::2])


def prepare_kmeans_seeding(make_design, is_long):
    count = 10**6 if is_long else 2
    return partial(select_initial_rows, make_table(count, 2), np.full(count, 0.5))


def prepare_perceptron(make_design, is_long):
    model = estimators.Perceptron(max_steps=MAX_STEPS if is_long else 1)
    return partial(model.fit, [[0.0], [1.0], [2.0]] * 10_000, [0, 1, 0] * 10_000)


def prepare_logistic_regression(make_design, is_long):
    options = {"learning_rate": 1e-30, "max_steps": MAX_STEPS if is_long else 1}
    model = estimators.LogisticRegression(solver="gradient_descent", **options)
    return partial(model.fit, [[0.0], [1.0], [2.0]] * 10_000, [0, 1, 1] * 10_000)


def prepare_network(make_design, is_long):
    model = estimators.Network(hidden=300 if is_long else 2, layers=3, max_steps=10**6)
    x = make_table(20_000 if is_long else 20, 3)
    return partial(model.fit, x[:, 1:], x[:, 0] > 0)


def prepare_svm(make_design, is_long):
    x = make_table(*(6000, 3000) if is_long else (20, 3))
    return partial(estimators.SVM().fit, x[:, 1:], x[:, 0] > 0)


def prepare_solver(method, make_design, is_long, max_steps=MAX_STEPS):
    """Softmax regression with a negative tolerance, which is never met."""
    row_count, term_count, class_count = (100_000, 100, 30) if is_long else (5000, 11, 3)
    x, rows = make_table(5000, term_count - 1), np.arange(row_count) % 5000
    y = np.arange(5000.0).reshape(-1, 1) % class_count
    tiles = pack_tiles(
        make_design(x * np.geomspace(1, 1e4, x.shape[1])), y, rows, np.zeros(term_count)
    )
    layers, identity = build_layers(term_count, class_count), np.eye(term_count)
    objective = Objective(tiles, row_count, layers, Loss(SOFTMAX), np.zeros(term_count))
    options = SolverOptions(method, -1.0, max_steps if is_long else 1, 1e-12)
    preconditioner, start = (
        Preconditioner(identity, identity, 1.0),
        np.zeros(class_count * term_count),
    )
    return partial(minimize_objective, objective, preconditioner, options, start, NO_TRACE)


def call_with_handler(function, handler):
    """Call `function`, and `handler()` from signal handlers that ran inside a kernel.

    A timer sends SIGALRM continually. A handler is known to be inside a kernel once it has run
    three times in the same frame of the kernel's Python wrapper.
    """
    frames = []

    def handle_alarm(_, frame):
        if frame.f_code.co_name == "call_kernel":
            frames.append(frame)
            if frames.count(frame) > 2:
                handler()

    signal.signal(signal.SIGALRM, handle_alarm)
    signal.setitimer(signal.ITIMER_REAL, 0.02, 0.02)
    try:
        return function()
    finally:
        signal.signal(signal.SIGALRM, signal.SIG_IGN)
        frames.clear()


def send_interrupt():
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.raise_signal(signal.SIGINT)


@pytest.mark.parametrize(
    "prepare_call",
    [
        prepare_gram,
        prepare_precise_gram,
        prepare_moments,
        prepare_prediction,
        prepare_factorization,
        prepare_inversion,
        prepare_kmeans,
        prepare_kmeans_seeding,
        prepare_perceptron,
        prepare_logistic_regression,
        prepare_network,
        prepare_svm,
        pytest.param(partial(prepare_solver, GRADIENT_DESCENT), id="gradient_descent"),
        pytest.param(partial(prepare_solver, NEWTON), id="newton"),
        pytest.param(partial(prepare_solver, CONJUGATE_GRADIENT), id="conjugate_gradient"),
        pytest.param(partial(prepare_solver, BFGS), id="bfgs"),
        pytest.param(partial(prepare_solver, LBFGS), id="lbfgs"),
    ],
)
def test_sigint_raises_keyboard_interrupt(run_forked, make_design, prepare_call):
    prepare_call(make_design, False)()

    def run_child():
        with pytest.raises(KeyboardInterrupt):
            call_with_handler(prepare_call(make_design, True), send_interrupt)

    assert run_forked(run_child) == 0


@pytest.mark.parametrize(
    ("handler", "expected"), [(signal.SIG_DFL, -signal.SIGTERM), (lambda *_: sys.exit(7), 7)]
)
def test_sigterm_ends_process(run_forked, make_design, handler, expected):
    prepare_perceptron(make_design, False)()

    def run_child():
        signal.signal(signal.SIGTERM, handler)
        send_sigterm = partial(os.kill, os.getpid(), signal.SIGTERM)
        call_with_handler(prepare_perceptron(make_design, True), send_sigterm)

    assert run_forked(run_child) == expected


def test_interrupt_releases_arguments_and_affects_no_other_call(run_forked, make_design):
    def compute_checksum(call):
        return call().coefficients.tobytes()

    short_call = prepare_solver(LBFGS, make_design, False)
    expected = compute_checksum(short_call)

    def run_child():
        long_call, checksums = prepare_solver(LBFGS, make_design, True), set()
        tiles, is_running = long_call.args[0].tiles, True
        reference_count = sys.getrefcount(tiles)

        def run_short_calls():
            while is_running:
                checksums.add(compute_checksum(short_call))

        with ThreadPoolExecutor(1) as executor:
            future = executor.submit(run_short_calls)
            with pytest.raises(KeyboardInterrupt):
                call_with_handler(long_call, send_interrupt)
            is_running = False
        future.result()
        assert checksums | {compute_checksum(short_call)} == {expected}
        assert sys.getrefcount(tiles) == reference_count

    assert run_forked(run_child) == 0


def test_handler_that_returns_leaves_result_unchanged(run_forked, make_design):
    short_call = prepare_solver(LBFGS, make_design, False)
    short_call()

    def run_child():
        nested_results, max_steps = [], 8
        while not nested_results:  # until the call is long enough for handlers to run
            max_steps *= 2
            call = prepare_solver(GRADIENT_DESCENT, make_design, True, max_steps)
            actual = call_with_handler(call, lambda: nested_results.append(short_call()))
        assert actual.coefficients.tobytes() == call().coefficients.tobytes()
        assert nested_results[0].value == short_call().value

    assert run_forked(run_child) == 0
