"""Scenarios that need a network or a disk of their own."""

from pathlib import Path

import pytest

pytestmark = pytest.mark.realtime


def test_policies_on_another_computer_work_and_a_lost_link_holds_the_robot(isolated, tmp_path):
    isolated(Path(__file__).with_name("two_computers.py"), tmp_path)


def test_by_default_stock_nodes_reach_the_graph_from_here_only_and_nothing_leaves(
    isolated, tmp_path
):
    isolated(Path(__file__).with_name("closed_graph.py"), tmp_path)


def test_a_full_disk_costs_no_saved_episode_and_is_named(isolated, tmp_path):
    isolated(Path(__file__).with_name("full_disk.py"), tmp_path)


def test_a_peer_must_be_an_address(skillweave):
    refusal = skillweave("serve", "nut", "--bundled", "--peer", "gpu-box", succeeds=False)
    assert "IPv4 address" in refusal.stderr
