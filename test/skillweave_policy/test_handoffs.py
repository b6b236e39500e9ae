"""The check of hand-offs, from demonstrations alone."""

import json

import cv2
import numpy as np
import pytest

from recordings import EPOCH, streams, write_bag
from skillweave_core.files import TaskFolder


def test_a_joint_that_ends_away_from_the_next_starts_is_blamed(skillweave, robot, tmp_path):
    folder, rng = TaskFolder(tmp_path / "nut"), np.random.default_rng(0)
    wrist = robot.joint_names.index("joint7")
    for subtask, wrist_at_start in (("reach", 0), ("unscrew", 0), ("place", 0.6)):
        for index in range(12):
            messages, pose = streams(robot, 0.1), robot.home + rng.normal(0, 0.02, 23)
            for topic, time, message in messages:
                if topic not in robot.cameras.values():
                    nod = 0.05 * (0.01 < time - EPOCH < 0.05)
                    message.position = pose + nod + wrist_at_start * np.eye(23)[wrist]
            write_bag(folder.episode(subtask, index), messages)

    output = skillweave("inspect", folder.root, "--plot", tmp_path / "plot.png", "--json").stdout
    fitting, misfitting = json.loads(output)["handoffs"]
    assert fitting["share_within"] >= 0.7 and "Demonstrate" not in fitting["advice"]
    assert (misfitting["from"], misfitting["share_within"]) == ("unscrew", 0)
    assert misfitting["joints"] == {"joint7": pytest.approx([-0.6, -0.6], abs=0.06)}
    assert "Demonstrate place from such poses" in misfitting["advice"]
    assert cv2.imread(str(tmp_path / "plot.png")).std() > 10
