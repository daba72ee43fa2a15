"""How hot loops are compiled and threaded."""

from collections.abc import Callable
from functools import cache, wraps
from typing import ParamSpec, TypeVar

import numba
from threadpoolctl import ThreadpoolController

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

# Every fast-math licence but those that assume away NaN and infinity, which the kernels test for.
_OPTIONS = {
    "cache": True,
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"nsz", "arcp", "contract", "afn", "reassoc"},
}

kernel = numba.njit(**_OPTIONS)
inlined = numba.njit(forceinline=True, **_OPTIONS)
threaded_kernel = numba.njit(parallel=True, **_OPTIONS)

# Threads share out this many fixed parts, so that sums do not depend on the number of threads.
PARTS = 16


@cache
def _thread_pools() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  (SciPy's own BLAS must be loaded to be found)

    return ThreadpoolController()


def serial_blas(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Keep BLAS on one thread: on small matrices its idle threads only spin against the kernels'."""

    @wraps(function)
    def limited(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        with _thread_pools().limit(limits=1, user_api="blas"):
            return function(*args, **kwargs)

    return limited
