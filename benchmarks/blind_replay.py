"""Whether a task needs eyes: how often a demonstration's commands succeed in another scene.

Run: .venv/bin/python benchmarks/blind_replay.py nut_lab [--demonstrations 5] [--seeds 20]

Each demonstration is replayed in two ways. As recorded, the whole robot eases to where the
demonstration began. From here, only the fingers do, and the arm makes the recorded motion from
where it stands, which uses what a sub-task's start gives away about the object's place.
"""

import argparse

import numpy as np

import skillweave
from skillweave_core.targets import JointTargets
from skillweave_sim.demonstration import demonstrate
from skillweave_sim.recording import MAX_ATTEMPTS
from skillweave_sim.scenes import scene_for
from skillweave_sim.streams import random_stream
from skillweave_sim.twin import Twin

FIRST_SEED = 500_000
EASING_S, SETTLING_S = 1.0, 0.3


def record(twin, subtask, index):
    """The commands (ticks, joints) of a successful take."""
    rng = random_stream(f"demonstrate {subtask.name}", 0, index)
    for _ in range(MAX_ATTEMPTS):
        commands = np.array([twin.commands for _ in demonstrate(twin, subtask, rng)])
        if twin.scene.succeeded(subtask.name):
            return commands
    raise SystemExit(f"The demonstrator failed {subtask.name} {MAX_ATTEMPTS} times in a row.")


def replay(twin, commands, from_here):
    robot = twin.robot
    if from_here:
        commands = commands + robot.per_joint(arm=1, hand=0) * (twin.commands - commands[0])
    shares = (1 - np.cos(np.linspace(0, np.pi, round(EASING_S * robot.rate_hz)))) / 2
    easing = twin.commands + shares[:, None] * (commands[0] - twin.commands)
    for command in (*easing, *commands, *[commands[-1]] * round(SETTLING_S * robot.rate_hz)):
        twin.submit(JointTargets.single(twin.time + robot.period, command))
        twin.tick()


def succeeds(twin, takes, seed, from_here):
    """Whether the last goal holds after `takes`, which are commands by sub-task, in order."""
    names = list(takes)
    twin.reset_for_rollout(names[0], seed)
    for commands in takes.values():
        replay(twin, commands, from_here)
    return twin.scene.succeeded(names[-1])


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("task")
    parser.add_argument("--demonstrations", type=int, default=5, help="of each sub-task")
    parser.add_argument("--seeds", type=int, default=20, help="for each demonstration")
    arguments = parser.parse_args()
    project = skillweave.load_task(arguments.task)
    twin = Twin(project.robot, scene_for(project.task))
    demonstrations = [
        {subtask.name: record(twin, subtask, index) for subtask in project.task.subtasks}
        for index in range(arguments.demonstrations)
    ]
    seeds = range(FIRST_SEED, FIRST_SEED + arguments.seeds)
    names = list(demonstrations[0])
    print(f"{len(demonstrations)} demonstrations, each on {len(seeds)} seeds from {FIRST_SEED}")
    print("| Replayed | As recorded: mean | best | From here: mean | best |\n|---|---|---|---|---|")
    for title, chain in {**{name: [name] for name in names}, "whole task": names}.items():
        chosen, cells = [{name: takes[name] for name in chain} for takes in demonstrations], []
        for from_here in (False, True):
            results = [[succeeds(twin, takes, s, from_here) for s in seeds] for takes in chosen]
            cells += [f"{np.mean(results):.0%}", f"{np.mean(results, axis=1).max():.0%}"]
        print(f"| {title} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
