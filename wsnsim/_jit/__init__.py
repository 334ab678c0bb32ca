"""The glue for Numba: compiling, caching and calling kernels."""
