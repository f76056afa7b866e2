"""How the hot loops here are compiled."""

from numba import njit

# None of them allocates, so reference counting is off: it would double both the time of a
# learning step and the time to compile one.
kernel = njit(cache=True, _nrt=False, error_model="numpy", no_cfunc_wrapper=True)
"""A compiled function that Python calls."""

helper = njit(_nrt=False, error_model="numpy", no_cfunc_wrapper=True, no_cpython_wrapper=True)
"""A compiled function that only other compiled functions may call."""

inlined = njit(_nrt=False, error_model="numpy", inline="always")
"""A compiled function that becomes part of its caller."""
