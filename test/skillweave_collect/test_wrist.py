import subprocess
import sys

FIRST_MOVE = """
import pathlib, sys
import numpy as np
from skillweave_collect.teleop.wrist import WristMover
from skillweave_core.robot import Robot
from skillweave_core.settings import load_yaml
robot = load_yaml(pathlib.Path(sys.argv[1]), Robot)
mover, loaded = WristMover(robot), set(sys.modules)
assert (mover.moved(robot.home, np.full(6, 2e-3), 1.0) != robot.home).any()
assert set(sys.modules) == loaded, set(sys.modules) - loaded
"""


def test_the_first_move_waits_for_no_import(project):
    subprocess.run([sys.executable, "-c", FIRST_MOVE, project.robot_file], check=True)
