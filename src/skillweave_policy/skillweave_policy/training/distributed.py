"""Training in several processes, as `torchrun` starts them. For one, all this does nothing."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

import torch
from torch import Tensor, distributed, nn
from torch.nn.parallel import DistributedDataParallel

from skillweave_policy.devices import uses_cuda

LONGEST_WAIT = timedelta(days=1)  # for the leader to read the episodes


def rank() -> int:
    return distributed.get_rank() if distributed.is_initialized() else 0


def world_size() -> int:
    return distributed.get_world_size() if distributed.is_initialized() else 1


def is_leader() -> bool:
    """The one process that writes files and shows progress."""
    return rank() == 0


def share_of(batch: int) -> int:
    """The processes split a batch, so that a preset means the same for any number of them."""
    return -(-batch // world_size())


def own_part(rows: Tensor) -> Tensor:
    return rows[rank() :: world_size()]


@contextmanager
def joined() -> Iterator[None]:
    if "TORCHELASTIC_RUN_ID" not in os.environ:
        yield
        return
    if os.environ["LOCAL_WORLD_SIZE"] == os.environ["WORLD_SIZE"]:
        for library in ("GLOO", "NCCL"):
            os.environ.setdefault(f"{library}_SOCKET_IFNAME", "lo")
    if has_gpu := uses_cuda():
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    distributed.init_process_group("nccl" if has_gpu else "gloo", timeout=LONGEST_WAIT)
    yield
    distributed.destroy_process_group()  # after an error, this would wait for the others


def wait_for_all() -> None:
    if world_size() > 1:
        distributed.barrier()


@contextmanager
def leader_first() -> Iterator[None]:
    """For work whose result is kept on disk, where the others then find it."""
    if not is_leader():
        wait_for_all()
    yield
    if is_leader():
        wait_for_all()


class _Loss(nn.Module):
    def __init__(self, network: nn.Module, batch_loss: Callable[[], Tensor]) -> None:
        super().__init__()
        self.network = network
        self.forward = batch_loss


def with_shared_gradients(
    network: nn.Module, batch_loss: Callable[[], Tensor]
) -> Callable[[], Tensor]:
    """The same loss, whose backward pass averages the gradients over the processes."""
    if world_size() == 1:
        return batch_loss
    return DistributedDataParallel(_Loss(network, batch_loss))
