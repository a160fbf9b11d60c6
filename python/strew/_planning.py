"""Looking at the planner's choices, and overriding them."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any, Literal, cast

from strew import _core
from strew._core import Machine, Plan, Settings


@contextmanager
def _in_force(settings: Settings) -> Iterator[None]:
    token = _core.settings.set(settings)
    try:
        yield
    finally:
        _core.settings.reset(token)


def planning(
    strategy: str | None = None,
    rules: Literal["measured", "published"] = "measured",
    isa: Literal["baseline", "avx2", "avx512"] | None = None,
) -> AbstractContextManager[None]:
    """Steer the calls that this thread makes inside a `with` block. No setting changes a result.

    Args:
        strategy: One of STRATEGIES, to run on all workers. The planner still chooses for a call
            that the strategy cannot serve.
        rules: Plan by our own measurements, or by the fixed rules that were published for a
            many-core accelerator.
        isa: The widest instruction set to use.
    """
    return _in_force(Settings(strategy, rules, isa))


def explain(
    operator: Callable[..., Any],
    /,
    *args: Any,
    cores: int | None = None,
    machine: Machine | None = None,
    **kwargs: Any,
) -> Plan:
    """Return the Plan of `operator(*args, **kwargs)`. The indices are checked; nothing is written.

    Args:
        operator: A strew operator, such as `strew.scatter_nd_add`.
        cores: Plan for this many workers, instead of the machine's.
        machine: Plan for a described machine, instead of this one.
    """
    if getattr(operator, "__self__", None) is not _core:
        raise TypeError(f"explain: the first argument must be a strew operator, not {operator!r}")
    with _in_force(_core.settings.get(Settings()).explaining(cores, machine)):
        # A plan has no gradient, so the call is not handed on to strew.torch.
        return cast(Plan, getattr(_core.direct, operator.__name__)(*args, **kwargs))
