"""Sharing a test's cases between `make test` and `make test-slow`."""

import pytest


def slow_but_for(quick, cases):
    """The values of one parameter, all marked `slow` except those in `quick`."""
    assert all(each in cases for each in quick)
    return [each if each in quick else pytest.param(each, marks=pytest.mark.slow) for each in cases]
