import pytest


def approx(expected, **tolerances):
    """`pytest.approx` for a scalar, which may be a JAX array."""
    return pytest.approx(float(expected), **tolerances)
