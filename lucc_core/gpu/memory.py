"""Arrays on the GPU. torch owns them, and the kernels see them without a copy."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, cast

import numba
import numpy as np
import torch
from numba import cuda

from ..errors import InputError

# Under numba's simulator the kernels run on the CPU, so the tensors must be there too.
SIMULATED = bool(cast(Any, numba.config).ENABLE_CUDASIM)
DEVICE = "cpu" if SIMULATED else "cuda"


def uploaded(array: np.ndarray) -> torch.Tensor:
    return torch.tensor(np.ascontiguousarray(array), device=DEVICE)


def for_kernel(tensor: torch.Tensor) -> Any:
    return tensor.numpy() if SIMULATED else cuda.as_cuda_array(tensor)


@contextmanager
def within_memory() -> Iterator[None]:
    try:
        yield
    except torch.cuda.OutOfMemoryError as error:
        raise InputError("The study does not fit in the GPU's free memory. Choose the device 'cpu'.") from error
