"""Sweep the map on an NVIDIA GPU. From the same scores it gives the same map as the CPU."""

from importlib.util import find_spec

from ..errors import InputError, suggest
from ..methods.default import NetworkModel, plain_network
from ..simulation.model import Model

DEVICES = ("auto", "cpu", "cuda")


def check_device(device: str) -> None:
    """Refuse a device that cannot be used here."""
    if device not in DEVICES:
        raise InputError(f"There is no device {device!r}. {suggest(device, DEVICES)}")
    if device == "cuda" and (obstacle := _obstacle()):
        raise InputError(f"The device 'cuda' cannot be used: {obstacle}, or choose the device 'cpu'.")


def on_device(model: Model, device: str = "auto") -> Model:
    """The model, sweeping on "cpu" or "cuda". With "auto" it takes a GPU only if one passes a trial."""
    check_device(device)
    if device == "cpu" or (device == "auto" and (type(model) is not NetworkModel or _obstacle())):
        return model
    from .model import CudaModel

    return CudaModel(plain_network(model, "on a GPU"))


def _obstacle() -> str:
    """Why no GPU can be used, and the remedy; empty if one can."""
    if not find_spec("numba_cuda"):
        return "numba-cuda is missing. Install it with pip install 'numba-cuda[cu12]'"
    try:
        from numba import cuda

        if not cuda.is_available():
            return "no NVIDIA GPU was found. Check its driver with nvidia-smi"
        from .trial import agrees_with_cpu

        return "" if agrees_with_cpu() else "the GPU's trial map differs from the CPU's. Update numba-cuda"
    except Exception as error:  # a driver, toolkit or numpy that does not match fails in its own way
        return f"the GPU failed its trial ({error}). Check that numba-cuda suits its driver"
