"""The link to a scheduler. Dask is imported only when it is asked for."""

import ctypes
import pickle
import platform
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

from ..errors import InputError
from ..progress import reporting_to
from ..simulation.ensemble import Mapper

if TYPE_CHECKING:
    from distributed import Client, Future

PATIENCE_SECONDS = 15
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def connect(address: str) -> "Client":
    """A client of the scheduler at `address`, once it has a worker."""
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError("A scheduler needs Dask. Install it with: pip install distributed") from error
    try:
        client = Client(address, timeout=PATIENCE_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address!r}. Give the address that `dask scheduler` printed."
        ) from error
    try:
        client.wait_for_workers(1, PATIENCE_SECONDS)
    except TimeoutError as error:
        client.close()
        raise InputError(f"The scheduler at {address} has no worker. Start one with: dask worker {address}") from error
    return client


def submit(client: "Client", work: Callable[..., Any], *arguments: Any) -> "Future":
    return client.submit(_quietly, work, *arguments, pure=False)


def send(client: "Client", value: object) -> "Future":
    """Send `value` once, for any number of tasks. Unlike scattered data, it outlives the workers that hold it."""
    import cloudpickle

    return submit(client, pickle.loads, cloudpickle.dumps(value))


def cluster_map(client: "Client") -> Mapper:
    """A `mapper` for `replicate` and `sweep`. Each worker gets the model once, and scores the map once."""

    def mapper(work: Callable[[Any], Any], items: Sequence[Any]) -> Iterator[Any]:
        sent = send(client, work)
        futures = deque(client.submit(_quietly, sent, item, pure=False) for item in items)
        while futures:
            yield futures.popleft().result()

    return mapper


def _quietly(work: Callable[..., Any], *arguments: Any) -> Any:
    _reuse_small_arrays()
    with reporting_to(lambda task, fraction: None):
        return work(*arguments)


@cache
def _reuse_small_arrays() -> None:
    """Dask has glibc hand even small arrays back to the system, and fetching them again doubles a worker's time."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_TRIM_THRESHOLD, 16 << 20)
        libc.mallopt(_M_MMAP_THRESHOLD, 1 << 20)
