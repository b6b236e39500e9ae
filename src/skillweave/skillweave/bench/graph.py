"""`skillweave run` from outside: its start, its memory, and the way from camera to command."""

import json
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import psutil

from skillweave.bench.planning import REPEATS, ROUNDS, shipped_plan_timer
from skillweave.bench.rows import Row
from skillweave.graph.description import READY
from skillweave.project import Project
from skillweave_core.errors import SkillWeaveError

ROLLOUTS, LAUNCHES, SEED = 5, 3, 300_000
LATENCY_ALLOWANCE_MS, LAUNCH_LIMIT_S, MEMORY_LIMIT_GB = 15.0, 5.0, 1.5


def graph_rows(project: Project, scratch: Path) -> Iterator[Row]:
    in_process = 1000 * float(np.median(shipped_plan_timer(project)(ROUNDS * REPEATS)))
    command = [sys.executable, "-m", "skillweave", "run", project.task.name, "--bundled", "--json"]
    command += [f"--episodes={ROLLOUTS}", f"--seed={SEED}", f"--data={scratch}"]
    launches, memory = [], np.zeros(2)
    for launch in range(1 + LAUNCHES):  # the first may have to fill the caches
        began, pipe = time.monotonic(), subprocess.PIPE
        with psutil.Popen(command, stdout=pipe, stderr=pipe, text=True) as run:
            if not any(READY in line for line in run.stderr):
                raise SkillWeaveError("The graph did not start. Run `skillweave demo` to see why.")
            launches.append(time.monotonic() - began)
            if launch < LAUNCHES:
                run.terminate()
                continue
            nodes = [run, *run.children()]
            for line in run.stderr:
                if line.startswith(" "):  # a sub-task has ended
                    sizes = [node.memory_full_info() for node in nodes]
                    memory = np.maximum(memory, np.sum([(s.pss, s.rss) for s in sizes], 0) / 1e9)
            result = json.loads(run.stdout.read())

    latency, steered = result["latency_ms"], result["steered_latency_ms"]
    notes = (
        f"Steered plans of {ROLLOUTS} rollouts; p99 {steered['p99']} ms. All plans: median "
        f"{latency['median']}, p99 {latency['p99']} ms. In one process: {in_process:.1f} ms, to "
        f"which the baseline adds {LATENCY_ALLOWANCE_MS:g}."
    )
    allowed = in_process + LATENCY_ALLOWANCE_MS
    yield Row.of_cost("camera stamp to command", steered["median"], allowed, "ms", notes)
    notes = f"The median of {', '.join(f'{each:.2f}' for each in launches[1:])} s."
    yield Row.of_cost("launch to ready", float(np.median(launches[1:])), LAUNCH_LIMIT_S, "s", notes)
    notes = (
        f"The highest proportional set size of its {len(nodes)} processes. With shared pages "
        f"counted in each, {memory[1]:.2f} GB."
    )
    yield Row.of_cost("memory of the graph", float(memory[0]), MEMORY_LIMIT_GB, "GB", notes)
