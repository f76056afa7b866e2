"""How the hot loops here are compiled."""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np

njit: Any = numba.njit  # its stubs lack the options below

as_int: Callable[[Any], Any] = np.int64
"""Widens a table's 32-bit number, so that a function is compiled for one type of argument."""

# None of them allocates, so reference counting is off: it would double both the time of a
# learning step and the time to compile one.
kernel = njit(cache=True, _nrt=False, error_model="numpy", no_cfunc_wrapper=True)
"""A compiled function that Python calls."""

helper = njit(_nrt=False, error_model="numpy", no_cfunc_wrapper=True, no_cpython_wrapper=True)
"""A compiled function that only other compiled functions may call."""

inlined = njit(_nrt=False, error_model="numpy", inline="always")
"""A compiled function that becomes part of its caller."""
