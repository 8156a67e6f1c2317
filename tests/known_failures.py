"""The tests that fail because the product is wrong. Each is strict: once its fault is mended, its line must go."""

from fnmatch import fnmatchcase

import pytest

# A reason, and patterns for the tests that it fails. A test is named as `function:parameters`.
KNOWN = {}


@pytest.fixture(autouse=True)
def known_failure(request):
    """Expect a test to fail if `KNOWN` lists it. A module of tests imports this."""
    name = request.node.name.removesuffix("]").replace("[", ":")
    for reason, patterns in KNOWN.items():
        if any(fnmatchcase(name, pattern) for pattern in patterns):
            request.applymarker(pytest.mark.xfail(reason=reason, strict=True))
            return
