"""Marks for tests that only some systems can run."""

import os

import pytest

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals, pipes or terminals")


def posix_name(name):
    """A parameter for a file name that Windows forbids."""
    forbidden = pytest.mark.skipif(os.name != "posix", reason="Windows forbids this file name")
    return pytest.param(name, marks=forbidden)
