"""Whether networks run on the CPU or on CUDA. The choice is passed on to nodes and workers."""

import ctypes
import os
from enum import StrEnum

from skillweave_core.errors import SkillWeaveError
from skillweave_core.extras import has_extra, require_extras

DEVICE_VARIABLE = "SKILLWEAVE_DEVICE"


class Device(StrEnum):
    AUTO = "auto"
    CPU = "cpu"
    CUDA = "cuda"


def choose_device(name: str) -> None:
    """For this process, and those that it starts."""
    _is_cuda(name)
    os.environ[DEVICE_VARIABLE] = name


def uses_cuda() -> bool:
    return _is_cuda(os.environ.get(DEVICE_VARIABLE, ""))


def _is_cuda(name: str) -> bool:
    name = name.strip().lower() or Device.AUTO
    if name not in list(Device):
        raise SkillWeaveError(f"There is no device {name!r}. Choose from {', '.join(Device)}.")
    if name == Device.CPU:
        return False
    if name == Device.CUDA:
        require_extras("CUDA", "train")
    if not (has_gpu := _has_gpu()) and name == Device.CUDA:
        raise SkillWeaveError("torch finds no GPU. Check `nvidia-smi`, or use --device cpu.")
    return has_gpu


def examine_device() -> str:
    """For the doctor. On CUDA, a small network must give what it gives on the CPU."""
    if not uses_cuda():
        return "networks run on the CPU"
    from skillweave_policy.engines.cuda import examine_cuda

    return examine_cuda()


def _has_gpu() -> bool:
    """Without NVIDIA's driver, this spares the seconds that importing torch takes."""
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    if not has_extra("train"):
        return False
    import torch

    return torch.cuda.is_available()
