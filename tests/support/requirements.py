"""Skip a test whose external dependency is missing, or fail it in CI."""

import os

import pytest


def require_or_skip(dependency, description):
    if not dependency:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"This test needs {description}.")
    return dependency
