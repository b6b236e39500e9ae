from pathlib import Path


def test_policies_on_another_computer_work_and_a_lost_link_holds_the_robot(isolated, tmp_path):
    isolated(Path(__file__).with_name("two_computers.py"), tmp_path)


def test_a_peer_must_be_an_address(skillweave):
    refusal = skillweave("serve", "nut", "--bundled", "--peer", "gpu-box", succeeds=False)
    assert "IPv4 address" in refusal.stderr
