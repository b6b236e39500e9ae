"""What a hardware file may say, and what the backends make of it."""

import json
from dataclasses import replace

import pytest

from skillweave.graph.backends import Backend
from skillweave.graph.node_spec import Role
from skillweave_core.errors import SkillWeaveError
from skillweave_core.ros.discovery import current_domain
from skillweave_hw.device import claimed_device
from skillweave_hw.hardware import Hardware

# As the first release shipped it, filled in.
RELEASED = {
    "speed_scale": 0.25,
    "arm": {
        "driver": "SDK",
        "address": "127.0.0.9",
        "payload_kg": 0.746,
        "payload_centre": [0.025, 0, 0.05],
    },
    "hand": {
        "port": "/dev/serial/by-id/hand",
        "motor_ids": [1, 0, 2, 3, 5, 4, 6, 7, 9, 8, 10, 11, 12, 13, 14, 15],
        "travel": {"th_axl": [-0.47, 2.443], "th_mcp": [-1.2, 1.9]},
    },
    "cameras": {"external": {"device": "/dev/video90", "width": 640, "height": 480}},
    "poses": {},
}


@pytest.fixture
def lab(tmp_path):
    """Writes that file with changes within its sections, or with `whole` ones replaced."""

    def write(whole=(), **changes):
        changed = {name: RELEASED[name] | keys for name, keys in changes.items()}
        (tmp_path / "lab.yaml").write_text(json.dumps(RELEASED | changed | dict(whole)))
        return str(tmp_path / "lab.yaml")

    return write


def bridge_settings(backend, project):
    return Hardware.model_validate_json(backend.nodes(project, 0)[-1].parameters["hardware"])


def test_a_released_file_loads_and_has_collision_detection_on(lab, project):
    arm = bridge_settings(Backend("real", lab()), project).arm
    assert (arm.driver, str(arm.address), arm.collision_sensitivity) == ("sdk", "127.0.0.9", 3)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"arm": {"payload_centre": [25, 0, 50]}}, "arm.payload_centre: .*metres, not mm"),
        ({"arm": {"payload_kg": 746}}, "arm.payload_kg: .*not grams"),
        ({"arm": {"driver": "ur"}}, "arm.driver: choose from sdk, xarm_ros2, or name your own"),
        ({"arm": {"driver": "lab:Arm"}}, "arm: .*settings.*address, payload_centre, payload_kg"),
        ({"arm": {"adress": "127.0.0.9"}}, "arm.adress: unknown key; did you mean address"),
        ({"hand": {"travel": {"th_axl": [-27, 140]}}}, "hand.travel: .*radians, not degrees"),
        ({"hand": {"travel": {"th_axl": [1, 0]}}}, "lowest angle of th_axl first"),
        ({"hand": {"travel": {"thumb": [0, 1]}}}, "hand.travel has thumb"),
        ({"poses": {"up": [0, -14] + [0] * 21}}, "up puts joint2 at -14.*radians, not degrees"),
        ({"poses": {"up": [0] * 7}}, "poses.up 23 positions"),
        ({"cameras": {"wrist": {"device": "/dev/video90"}}}, "external and wrist are both"),
        ({"cameras": {"side": {"device": "/dev/video91"}}}, "has a camera side"),
        ({"cameras": {"wrist": {"device": "/dev/video91", "exposure_ms": 156}}}, "33 at most"),
        ({"whole": {"speed_scale": 25}}, "speed_scale: .*not a percentage"),
        ({"whole": {"hand": None}}, "Give it a hand section"),
    ],
)
@pytest.mark.parametrize("backend", ["real", "emulated"])
def test_what_cannot_be_meant_is_refused_with_its_likely_cause(
    lab, project, backend, changes, cause
):
    with pytest.raises(SkillWeaveError, match=cause):
        Backend(backend, lab(**changes)).nodes(project, 0)


def test_two_names_of_one_device_are_one_camera(lab, tmp_path):
    (tmp_path / "by-id").symlink_to("/dev/video90")
    with pytest.raises(SkillWeaveError, match="both /dev/video90"):
        Backend("real", lab(cameras={"wrist": {"device": str(tmp_path / "by-id")}})).hardware()


def test_a_robot_without_a_hand_needs_no_port_and_gets_no_hands_payload(lab, project, gantry):
    turning = [joint.model_copy(update={"type": "revolute"}) for joint in gantry.arm.joints]
    arm_only = gantry.model_copy(update={"arm": gantry.arm.model_copy(update={"joints": turning})})
    bare = Backend("real", lab(whole={"hand": None, "cameras": {}}))
    assert bridge_settings(bare, replace(project, robot=arm_only)).hand is None
    with pytest.raises(SkillWeaveError, match="turns joints, but x slides"):
        bare.nodes(replace(project, robot=gantry), 0)
    for backend, cause in (
        (Backend("real", lab()), "It has a hand, and the robot file has none"),
        (Backend("real", arm_address="127.0.0.9"), "default payload is a LEAP Hand's"),
    ):
        with pytest.raises(SkillWeaveError, match=cause):
            backend.nodes(replace(project, robot=arm_only), 0)


def test_a_rehearsal_has_the_real_defaults(project):
    real = bridge_settings(Backend("real", None, "127.0.0.9", "/dev/hand"), project)
    emulated = bridge_settings(Backend("emulated"), project)
    places = {"arm": {"address", "port"}, "hand": {"port"}}
    assert emulated.model_dump(exclude=places) == real.model_dump(exclude=places)
    assert emulated.speed_scale == 0.25


def test_a_rehearsal_reaches_only_the_emulators_whatever_the_drivers(lab, project):
    own = {"speed_scale": 0.5, "arm": {"driver": "lab:Arm"}, "hand": {"driver": "lab:Hand"}}
    backend = Backend("emulated", lab(whole=own))
    hardware = bridge_settings(backend, project)
    assert hardware.arm.driver == "sdk" and hardware.arm.address.is_loopback
    assert hardware.hand.port.startswith("/dev/shm/") and hardware.speed_scale == 0.5
    emulators = [node.name for node in backend.nodes(project, 0) if node.role == Role.EMULATOR]
    assert emulators == ["xarm_emulator", "hand_emulator"]
    with pytest.raises(SkillWeaveError, match="--arm-address is for the shipped drivers"):
        Backend("real", lab(whole=own), arm_address="127.0.0.9").hardware()


def test_an_arm_is_claimed_by_its_address_until_it_is_closed(robot):
    first, same, other = (
        Backend("real", None, f"127.0.{current_domain()}.{last}", port).hardware()
        for last, port in ((201, "/a"), (201, "/b"), (202, "/a"))
    )
    with (
        claimed_device("arm", robot, first),
        claimed_device("arm", robot, other),
        pytest.raises(SkillWeaveError, match=r"using the arm at 127\.0\.\d+\.201"),
    ):
        claimed_device("arm", robot, same).__enter__()
    with claimed_device("arm", robot, same) as arm:
        assert arm.name == "arm"
