"""Recording on the graph with the jog keys."""

from contextlib import contextmanager

import numpy as np
from sensor_msgs.msg import Joy
from skillweave_msgs.msg import RobotStatus

from skillweave.graph.backends import Backend
from skillweave.graph.description import Devices, collection_graph
from skillweave.project import Project
from skillweave_core.episode import read_frames
from skillweave_core.files import fingerprint
from skillweave_core.ros import names


def sitting_graph(data):
    project = Project.open("nut", data)
    return project, collection_graph(
        project, Backend(), project.subtasks(None), None, Devices(), 99
    )


class Sitting:
    def __init__(self, client, project):
        self.client, self.project = client, project
        self._keys = client.node.create_publisher(Joy, names.JOG, 1)

    @contextmanager
    def unharmed(self):
        """After the block, the saved episodes are as they were, and a new take is whole."""
        saved = self.project.folder.episodes("reach")
        before = fingerprint(saved)
        yield
        self.begin()
        assert self.save().code == 0
        assert fingerprint(saved) == before
        for episode in set(self.project.episodes()) - set(saved):
            stamps = [frame.stamp for frame in read_frames(episode, self.project.robot)]
            assert 0 < np.diff(stamps).min() <= np.diff(stamps).max() < 0.5

    def begin(self):
        """Start a take as soon as the recorder allows it, and move the robot."""
        client = self.client
        client.until(lambda: client.recorder)
        client.until(self._has_begun)
        before = client.watch(1)[0]
        client.until(lambda: self.jog(0.3, True) or abs(client.watch(1)[0] - before).max() > 0.02)
        self.jog(0.3)

    def jog(self, seconds, lets_go=False):
        self.client.keep(seconds, lambda: self._keys.publish(Joy(axes=[0.0, 0.5, *[0.0] * 5])))
        if lets_go:
            self.client.keep(0.1, lambda: self._keys.publish(Joy(axes=[0.0] * 7)))

    def save(self):
        return self.client.record("SAVE")

    def reason_for_last_exclusion(self):
        folder = self.project.folder
        return folder.reason_excluded(folder.episodes("reach", "excluded")[-1])

    def _has_begun(self):
        client = self.client
        client.keep(0.8)  # for the scene setter to set the scene
        if client.status.state in (RobotStatus.STOPPED, RobotStatus.DISABLED):
            client.command("reset", "enable")
            return False
        return client.record("START").code == 0
