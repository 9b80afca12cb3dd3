"""A call from Python uses the threads that `jobs` allows, and leaves the caller's as they were."""

import numpy  # noqa: F401 (it loads the library whose threads are counted)
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from whatwins.workers import open_workers


def blas_threads():
    return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}


def test_linear_algebra_has_one_thread_until_the_last_of_two_overlapping_calls_ends():
    if not blas_threads():
        pytest.skip("This NumPy's threads cannot be set.")
    first, second = open_workers(), open_workers()
    with threadpool_limits(3, "blas"):
        first.__enter__()
        with second:
            first.__exit__(None, None, None)
            assert blas_threads() == {1}
        assert blas_threads() == {3}
