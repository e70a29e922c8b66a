import signal

import pytest
from hypothesis import HealthCheck, settings

pytest_plugins = ["tests.engines", "tests.mongodb"]

# A shell starts a background job with Ctrl-C ignored, which the tests of Ctrl-C would wait on for ever.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Keep the tests of one server in one worker, so that it starts once."""
    for item in items:
        servers = [name for name in ("spark", "hadoop", "mongodb") if item.get_closest_marker(name)]
        if servers and not item.get_closest_marker("xdist_group"):
            item.add_marker(pytest.mark.xdist_group(servers[0]))
