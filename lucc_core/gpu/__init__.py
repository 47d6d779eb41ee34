"""Train, score and sweep on an NVIDIA GPU. From the same scores it gives the same map as the CPU."""

from importlib.util import find_spec

from ..errors import InputError, suggest
from ..methods.default import NetworkModel, only_plain, plain_network
from ..simulation.model import Model

DEVICES = ("auto", "cpu", "cuda")


def check_device(device: str) -> None:
    """Refuse a device that cannot be used here."""
    if device not in DEVICES:
        raise InputError(f"There is no device {device!r}. {suggest(device, DEVICES)}")
    if device == "cuda" and (obstacle := _obstacle()):
        raise InputError(f"The device 'cuda' cannot be used: {obstacle}, or choose the device 'cpu'.")


def on_device(model: Model, device: str = "auto") -> Model:
    """The model, scoring and sweeping on "cpu" or "cuda". With "auto" it takes a GPU only if one passes a trial."""
    if device == model.device or (device == "auto" and model.device == "cuda"):
        return model
    kind = NetworkModel
    if _takes_gpu(device, is_plain=type(model) is NetworkModel):
        from .model import CudaModel

        kind = CudaModel
    elif model.device == "cpu":
        return model
    return kind(model.study, plain_network(model, "on a GPU").weights, model.settings)


def training_device(device: str, *, is_plain: bool) -> str:
    """Where torch is to train. `is_plain` says whether it is the default method, for the whole study."""
    if not _takes_gpu(device, is_plain=is_plain):
        return "cpu"
    if not is_plain:
        raise only_plain("on a GPU")
    from .memory import DEVICE

    return DEVICE


def _takes_gpu(device: str, *, is_plain: bool) -> bool:
    check_device(device)
    return device == "cuda" or (device == "auto" and is_plain and not _obstacle())


def _obstacle() -> str:
    """Why no GPU can be used, and the remedy; empty if one can."""
    if not find_spec("numba_cuda"):
        return "numba-cuda is missing. Install it with pip install 'numba-cuda[cu12]'"
    try:
        from numba import cuda

        if not cuda.is_available():
            return "no NVIDIA GPU was found. Check its driver with nvidia-smi"
        import torch

        from .memory import DEVICE
        from .trial import agrees_with_cpu

        if DEVICE == "cuda" and not torch.cuda.is_available():
            return "this torch was built without CUDA. Install one with it"
        return "" if agrees_with_cpu() else "the GPU's trial map differs from the CPU's. Update numba-cuda"
    except Exception as error:  # a driver, toolkit or numpy that does not match fails in its own way
        return f"the GPU failed its trial ({error}). Check that numba-cuda suits its driver"
