"""Running a graph without launch_ros: start each node, and leave none behind."""

import ctypes
import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from skillweave.graph.environment import NODE_ENVIRONMENT, ros_environment
from skillweave.graph.node_spec import NodeSpec, Role
from skillweave_core.errors import SkillWeaveError
from skillweave_core.ros.discovery import claim_namespace

GRACE_S = 5.0
PR_SET_PDEATHSIG = 1

Processes = dict[str, subprocess.Popen[bytes]]


@contextmanager
def running(nodes: Sequence[NodeSpec], quiet: bool = False) -> Iterator[Processes]:
    """Keep the nodes running inside the block. If `quiet`, they print to standard error only."""
    processes: Processes = {}
    with claim_namespace():
        try:
            for node in nodes:
                processes[node.name] = start(node, quiet)
            yield processes
        finally:
            # The emulators go last, so that the bridge can still bring the robot to rest.
            emulators = {node.name for node in nodes if node.role == Role.EMULATOR}
            try:
                _stop([process for name, process in processes.items() if name not in emulators])
            finally:
                _stop(list(processes.values()))


def start(node: NodeSpec, quiet: bool = False) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        _command(node),
        env=os.environ | ros_environment() | NODE_ENVIRONMENT,
        stdin=subprocess.DEVNULL,
        stdout=2 if quiet else None,
        process_group=0,  # Ctrl-C reaches only us, and we stop them in good order
        preexec_fn=partial(ctypes.CDLL(None).prctl, PR_SET_PDEATHSIG, signal.SIGTERM),
    )


def run_to_end(nodes: Sequence[NodeSpec], quiet: bool) -> None:
    """Run until the last node of the description ends. Any other ending is a failure."""
    with running(nodes, quiet) as processes:
        while all(process.poll() is None for process in processes.values()):
            time.sleep(0.1)
        for name, process in processes.items():
            if process.returncode or (process.returncode == 0 and name != nodes[-1].name):
                raise SkillWeaveError(
                    f"The {name} node ended with status {process.returncode}, so the graph was "
                    "stopped. Any message of its own is above."
                )


def _command(node: NodeSpec) -> list[str]:
    # -P keeps the user's working folder off the import path.
    command = [sys.executable, "-P", "-m", node.module, *node.arguments]
    command += ["--ros-args", "-r", f"__node:={node.name}"]
    for name, value in node.parameters.items():
        # Values are read as YAML, of which JSON's quoting is a part.
        command += ["-p", f"{name}:={json.dumps(value, ensure_ascii=False)}"]
    return command


def _stop(processes: list[subprocess.Popen[bytes]]) -> None:
    deadline = time.monotonic() + GRACE_S
    try:
        for process in processes:
            process.terminate()
        while time.monotonic() < deadline and any(p.poll() is None for p in processes):
            time.sleep(0.02)
    finally:
        for process in processes:
            process.kill()
            process.wait()
