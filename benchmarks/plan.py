"""Times one steered plan of each bundled policy, and measures how far its candidates spread.

Run on an idle computer: .venv/bin/python benchmarks/plan.py
"""

import time
from contextlib import closing
from pathlib import Path

import numpy as np
import torch

from skillweave.project import Project
from skillweave.rollout import Models
from skillweave_core.kinematics import Kinematics
from skillweave_policy.planning import PlanRequest
from skillweave_policy.stages import load_stages
from skillweave_policy.steering import predicted_endpoints
from skillweave_sim.cameras import Cameras
from skillweave_sim.scenes import scene_for
from skillweave_sim.twin import Twin

CANDIDATES, SCENES, REPEATS = 16, 20, 10


def measure(models, stage, twin, cameras):
    """Milliseconds per plan, and the candidates' spread at the tool in millimetres."""
    robot, subtask, timing = twin.robot, stage.subtask, stage.timing
    kinematics, times, spreads = Kinematics(robot), [], []
    models.policies[subtask.name].warm_up(CANDIDATES)
    for seed in range(SCENES):
        twin.reset_for_rollout(subtask.name, seed)
        images, joints, commands = cameras.images(), twin.joints, twin.commands
        committed = np.tile(commands, (timing.committed_ticks, 1))
        for _ in range(REPEATS):
            began = time.perf_counter()
            masks = models.masks(images)[subtask.object]
            request = PlanRequest(
                subtask.name, 0, images, masks, joints, committed, CANDIDATES, seed
            )
            targets = models.plan(request).chunks[:, timing.replan_ticks - 1]
            stage.successor.score(predicted_endpoints(robot, targets, joints, commands))
            times.append(1000 * (time.perf_counter() - began))
        ends = [kinematics.tool_pose(target).position for target in targets]
        spreads.append(1000 * np.linalg.norm(np.std(ends, axis=0)))
    return times, spreads


def main():
    project = Project.open("nut", Path())
    models = Models(project, project.policies(bundled=True))
    twin = Twin(project.robot, scene_for(project.task))
    with closing(Cameras(twin)) as cameras:
        for threads in (1, 2):
            torch.set_num_threads(threads)
            for stage in load_stages(project.robot, project.task.subtasks, models.folder)[:-1]:
                times, spreads = measure(models, stage, twin, cameras)
                median, p99 = np.percentile(times, [50, 99])
                print(
                    f"{stage.subtask.name}, {threads} threads: median {median:.1f} ms, "
                    f"p99 {p99:.1f} ms, spread {np.median(spreads):.1f} mm"
                )


if __name__ == "__main__":
    main()
