"""Runs the nut task on the graph for half an hour, and watches its memory and its watchdogs.

Run on an idle computer: .venv/bin/python benchmarks/soak.py [ROLLOUTS]
"""

import json
import subprocess
import sys
import tempfile
import time
from collections import Counter

import psutil

rollouts = sys.argv[1] if sys.argv[1:] else "75"
with tempfile.TemporaryDirectory() as data:
    command = [sys.executable, "-m", "skillweave", "run", "nut", "--bundled", "--json"]
    command += [f"--episodes={rollouts}", "--seed=400000", f"--data={data}"]
    began, megabytes, warnings = time.monotonic(), [], []
    with psutil.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as run:
        for line in run.stderr:
            if line.startswith("Running"):
                megabytes.append(sum(node.memory_info().rss for node in run.children()) // 10**6)
            elif "[WARN]" in line or "[ERROR]" in line:
                warnings.append(line)
        result = json.loads(run.stdout.read())

print(f"{(time.monotonic() - began) / 60:.1f} minutes; warnings: {warnings}")
print("Resident MB at each rollout's start:", *megabytes)
print("Endings:", dict(Counter(rollout["code"] for rollout in result.pop("rollouts"))), result)
