"""A run of several rollouts, which the operator stops, lets go on, and then ends."""

import json
import signal
from pathlib import Path

import pytest
from skillweave_msgs.msg import RobotStatus, RunStatus

from graph_client import client_of
from skillweave.graph.backends import Backend
from skillweave.graph.description import Rollouts, execution_graph
from skillweave_core.ros import names

pytestmark = pytest.mark.realtime


def test_the_next_rollout_waits_for_a_person_and_ctrl_c_keeps_the_results(
    project, bundled, tmp_path
):
    nodes = execution_graph(project, bundled, Backend(), 5, Rollouts(tmp_path, 3, True))
    with client_of(project.robot, nodes) as client:
        runs = [RunStatus()]
        client.node.create_subscription(RunStatus, names.RUN_STATUS, runs.append, 10)
        client.until(lambda: runs[-1].running, timeout_s=120)
        client.command("stop")
        client.until(lambda: runs[-1].report)
        ended = runs[-1]
        assert (ended.rollout, ended.rollouts, ended.seed) == (1, 3, 5)
        assert (ended.code, ended.verdict) == ("ROBOT_NOT_ENABLED", "stopped")
        assert Path(ended.report).is_file()

        client.assert_holds(after_ticks=10)
        assert client.status.state == RobotStatus.STOPPED
        client.command("reset")
        client.assert_holds(after_ticks=10)
        assert client.status.state == RobotStatus.DISABLED and runs[-1] == ended
        client.command("enable")
        client.until(lambda: runs[-1].running)
        assert (runs[-1].rollout, runs[-1].seed, runs[-1].code) == (2, 6, "")
        client.processes["runner"].send_signal(signal.SIGINT)
        client.until(lambda: client.processes["runner"].poll() == 0)

    results = json.loads((tmp_path / "results.json").read_text())
    assert [(r["seed"], r["code"]) for r in results["rollouts"]] == [(5, "ROBOT_NOT_ENABLED")]
    assert results["rollouts_planned"] == 3
