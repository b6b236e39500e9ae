"""The command line for torchrun, which also saves what each process drew and learnt."""

import os
import sys
from pathlib import Path

import torch

from skillweave.cli import main
from skillweave_policy.training import diffusion

fit = diffusion.fit


def watched_fit(network, *arguments):
    fit(network, *arguments)
    seen = {"weights": dict(network.named_parameters()), "seed": torch.initial_seed()}
    torch.save(seen, Path(sys.argv[-1]) / f"rank_{os.environ['RANK']}.pt")


diffusion.fit = watched_fit
main()
