import pytest
from hypothesis import HealthCheck, settings

import strew
from support import FULL, threads

settings.register_profile(
    "strew",
    max_examples=1000 if FULL else 50,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("strew")


@pytest.fixture(params=["measured", "published", *strew.STRATEGIES])
def each_strategy(request):
    """Runs a test under each set of rules and each forced strategy, on three workers."""
    keyword = "strategy" if request.param in strew.STRATEGIES else "rules"
    with threads(3), strew.planning(**{keyword: request.param}):
        yield
