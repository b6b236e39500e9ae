"""Two robots in two namespaces of one domain."""

import numpy as np
import pytest
from std_msgs.msg import String

from graph_client import Client, client_of
from skillweave.graph.backends import Backend
from skillweave.graph.description import execution_graph
from skillweave.graph.supervisor import running
from skillweave.project import Project
from skillweave_core.errors import SkillWeaveError
from skillweave_core.ros.description import LATCHED
from skillweave_core.ros.namespace import NAMESPACE_VARIABLE, choose_namespace, current_namespace
from skillweave_core.urdf import urdf_of
from skillweave_hw.gate import STOP_ON_REQUEST


@pytest.mark.realtime
def test_two_graphs_keep_apart_and_a_stop_in_one_leaves_the_other_alone(
    skillweave, robot, bundled, tmp_path, monkeypatch
):
    (tmp_path / "task.yaml").write_text(
        "{name: one, robot: xarm7_leap, scene: nut, "
        "subtasks: [{name: unscrew, modality: kinesthetic, object: nut}]}"
    )
    project = Project.open(str(tmp_path / "task.yaml"), tmp_path)
    monkeypatch.setenv(NAMESPACE_VARIABLE, "left")
    with client_of(robot, execution_graph(project, bundled, Backend(), 0, None)) as left:
        left.until_plans_work("unscrew")
        monkeypatch.setenv(NAMESPACE_VARIABLE, "cell/right")
        with running(Backend().nodes(project, seed=0)) as processes:
            right = Client(robot, processes)
            right.until(lambda: right.status, timeout_s=120)
            monkeypatch.delenv(NAMESPACE_VARIABLE)
            skillweave("robot", "stop", "--namespace", "/cell/right/")
            assert right.cause_of_stop() == STOP_ON_REQUEST

            start = left.watch(1)[0]
            left.command("move", pose="home")
            left.until(lambda: np.abs(left.commands[-1] - start).max() > 0.1)
            right.assert_holds()

            node, descriptions = right.node, []
            found = [*node.get_topic_names_and_types(), *node.get_service_names_and_types()]
            outside = {name for name, _ in found if not name.startswith(("/left/", "/cell/right/"))}
            assert outside == {"/rosout"}
            node.create_subscription(String, "/robot_description", descriptions.append, LATCHED)
            right.until(lambda: descriptions)
            assert descriptions[0].data == urdf_of(robot)
            right.close()


@pytest.mark.parametrize("name", ["2nd", "left arm", "a//b", "~left", "a" * 61])
def test_what_ros_would_not_take_as_a_namespace_is_refused(name):
    with pytest.raises(SkillWeaveError, match="will not do as a namespace"):
        choose_namespace(name)
    assert current_namespace() == "/"
