"""Choosing a device, and holding a GPU to the CPU's results. A stand-in plays the GPU."""

import os

import pytest
import torch

from skillweave_core.errors import SkillWeaveError
from skillweave_policy import devices
from skillweave_policy.engines import cuda
from skillweave_policy.skills import load_skill


def gpu_that_adds(error, monkeypatch):
    def engine(program):
        @torch.no_grad()
        def run(*arrays):
            return [result.numpy() + error for result in program(*map(torch.from_numpy, arrays))]

        return run

    monkeypatch.setattr(cuda, "CudaEngine", engine)
    monkeypatch.setattr(torch.nn.Module, "cuda", lambda module: module)
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda: "a stand-in")


@pytest.fixture
def skill(robot, task, bundled):
    return load_skill(robot, task.subtasks[0], bundled / "reach")


def test_a_gpu_that_agrees_with_the_cpu_is_used(skill, monkeypatch):
    gpu_that_adds(0.001, monkeypatch)
    assert [len(cuda.cuda_engines(*each)) for each in skill.cards.items()] == [1, 2]
    assert "a stand-in, which plans as the CPU does" in cuda.examine_cuda()


@pytest.mark.parametrize("error", [0.05, float("nan")])
def test_a_gpu_that_plans_otherwise_is_refused(skill, monkeypatch, error):
    gpu_that_adds(error, monkeypatch)
    with pytest.raises(SkillWeaveError, match=r"off the CPU's\. Use --device cpu"):
        cuda.cuda_engines(skill.folder, skill.cards[skill.folder])


def test_the_choice_overrules_a_gpu_and_a_bad_one_changes_nothing(monkeypatch):
    monkeypatch.setenv(devices.DEVICE_VARIABLE, "auto")
    monkeypatch.setattr(devices, "_has_gpu", lambda: True)
    assert devices.uses_cuda()
    devices.choose_device("CPU")
    assert not devices.uses_cuda()
    monkeypatch.setattr(devices, "_has_gpu", lambda: False)
    for name, remedy in (("gpu", "auto, cpu, cuda"), ("cuda", "finds no GPU")):
        with pytest.raises(SkillWeaveError, match=remedy):
            devices.choose_device(name)
    assert os.environ[devices.DEVICE_VARIABLE] == "CPU"
