import os

import pytest

import bandit_agents

# Tables fit the width that this gives, and a test that wants one sets it.
os.environ.pop("COLUMNS", None)


@pytest.fixture(autouse=True)
def _public_names_in_doctests(doctest_namespace):
    doctest_namespace.update({name: getattr(bandit_agents, name) for name in dir(bandit_agents) if name != "figures"})
