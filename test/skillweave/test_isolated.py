"""Scenarios that need a network or a disk of their own."""

import pytest

from paths import SUPPORT

pytestmark = pytest.mark.realtime


def test_policies_on_another_computer_work_and_a_lost_link_holds_the_robot(isolated, tmp_path):
    isolated(SUPPORT / "two_computers.py", tmp_path)


def test_by_default_stock_nodes_reach_the_graph_from_here_only_and_nothing_leaves(
    isolated, tmp_path
):
    isolated(SUPPORT / "closed_graph.py", tmp_path)


def test_with_the_users_own_middleware_a_camera_on_another_computer_is_heard(isolated, tmp_path):
    isolated(SUPPORT / "own_middleware.py", tmp_path)


def test_a_full_disk_costs_no_saved_episode_and_is_named(isolated, tmp_path):
    isolated(SUPPORT / "full_disk.py", tmp_path)


def test_a_peer_must_be_an_address(skillweave):
    refusal = skillweave("serve", "nut", "--bundled", "--peer", "gpu-box", succeeds=False)
    assert "IPv4 address" in refusal.stderr
