"""Devices, under the names of MXNet 1.x and of 2.0."""

from mxsample.engine.backend import backend_of
from mxsample.engine.context import Context, cpu, cpu_pinned, current_context, gpu
from mxsample.engine.gpu.backend import num_gpus

__all__ = [
    "Context",
    "Device",
    "cpu",
    "cpu_pinned",
    "current_context",
    "current_device",
    "gpu",
    "gpu_memory_info",
    "num_gpus",
]

Device = Context
current_device = current_context


def gpu_memory_info(device_id: int = 0) -> tuple[int, int]:
    """The free and the total memory of a GPU, in bytes."""
    return backend_of(gpu(device_id)).xp.cuda.Device(device_id).mem_info
