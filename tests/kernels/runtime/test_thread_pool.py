"""Estimators in threads and forked processes, each test in a new interpreter."""

import pytest

FIT_SOURCE = """
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

    import numba
    import numpy as np

    from fitstudy.estimators import LinearRegression

    x = np.random.default_rng(0).normal(size=(20_000, 21))

    def fit_and_predict(_=None):
        return LinearRegression().fit(x[:, 1:], x[:, 0]).predict(x[:, 1:]).tobytes()
"""


@pytest.mark.parametrize("layer", ["workqueue", "omp", "tbb"])
def test_fits_agree_in_threads_and_forks_beside_numba_parallel_code(run_script, layer):
    pytest.importorskip(
        f"numba.np.ufunc.{layer if layer == 'workqueue' else layer + 'pool'}", exc_type=ImportError
    )
    source = """
    @numba.njit(parallel=True, nogil=True)
    def sum_range(count):
        total = 0
        for index in numba.prange(count):
            total += index
        return total

    sum_range(10)
    expected = fit_and_predict()
    with ThreadPoolExecutor(4) as executor:
        futures = [executor.submit(fit_and_predict) for _ in range(24)]
        while not futures[-1].done():
            assert sum_range(10) == 45
        assert {future.result() for future in futures} == {expected}
    with ProcessPoolExecutor(2, multiprocessing.get_context("fork")) as executor:
        assert set(executor.map(fit_and_predict, range(4))) == {expected}
    print(numba.threading_layer(), numba.get_num_threads())
    """
    output = run_script(FIT_SOURCE + source, NUMBA_THREADING_LAYER=layer, NUMBA_NUM_THREADS="3")
    assert output == f"{layer} 3"


def test_fit_changes_no_global_setting(run_script):
    source = """
    from numba.np.ufunc import parallel

    def get_settings():
        return {name: value for name, value in vars(numba.config).items() if name.isupper()}

    settings = get_settings()
    fit_and_predict()
    assert get_settings() == settings
    print(parallel._is_initialized, multiprocessing.get_start_method(allow_none=True))
    """
    assert run_script(FIT_SOURCE + source, NUMBA_NUM_THREADS="2") == "False None"
