"""Filling in a robot file from the URDF that it names.

Every problem is the ValueError of a validator.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, ParseError, parse

import numpy as np
from transforms3d.euler import euler2mat
from transforms3d.quaternions import mat2quat

from skillweave_core.arrays import Floats

MAX_URDF_BYTES = 2**23
ENDLESS = 1000.0
TYPES = {"revolute": "revolute", "continuous": "revolute", "prismatic": "prismatic"}


@dataclass(frozen=True)
class _Joint:
    element: Element

    @property
    def name(self) -> str:
        return self.element.get("name", "")

    @property
    def kind(self) -> str:
        return self.element.get("type", "")

    def text(self, tag: str, key: str, default: str = "") -> str:
        part = self.element.find(tag)
        return default if part is None else part.get(key, default)

    def numbers(self, tag: str, key: str, default: str) -> list[float]:
        words = self.text(tag, key, default).split()
        try:
            return [float(word) for word, _ in zip(words, default.split(), strict=True)]
        except ValueError as error:
            raise ValueError(f"the URDF's {self.name} has {words} as {key}; correct it") from error

    @property
    def origin(self) -> Floats:
        """The child's frame in the parent's, (4, 4)."""
        pose = np.eye(4)
        pose[:3, :3] = euler2mat(*self.numbers("origin", "rpy", "0 0 0"))
        pose[:3, 3] = self.numbers("origin", "xyz", "0 0 0")
        return pose


class _Tree:
    """Fixed joints are folded into the placements of the links that are kept."""

    def __init__(self, path: Path) -> None:
        try:
            if path.stat().st_size > MAX_URDF_BYTES:
                raise ValueError(f"{path} is over {MAX_URDF_BYTES} bytes; is it the right file?")
            root = parse(path).getroot()
        except (OSError, ParseError) as error:
            raise ValueError(f"cannot read the URDF {path} ({error}); check it") from error
        if any("xacro" in element.tag for element in root.iter()):
            raise ValueError(f"{path} is a xacro file; make a URDF of it with `xacro FILE`")
        self.joints = {joint.name: joint for joint in map(_Joint, root.findall("joint"))}
        self._carriers = {joint.text("child", "link"): joint for joint in self.joints.values()}
        self.kept: set[str] = set()

    def way(self, base: str, link: str) -> list[_Joint]:
        """The joints from one link down to another."""
        way: list[_Joint] = []
        upper = link
        while upper != base:
            if upper not in self._carriers or len(way) > len(self.joints):
                raise ValueError(f"the URDF has no link {link} below {base}; check both names")
            way.append(self._carriers[upper])
            upper = way[-1].text("parent", "link")
        return way[::-1]

    def keep(self, link: str) -> dict[str, Any]:
        """Return its placement in the nearest link above it that is kept."""
        pose, upper = np.eye(4), link
        for _ in self.joints:
            joint = self._carriers.get(upper)
            if joint is None or (upper != link and joint.kind != "fixed"):
                break
            pose, upper = joint.origin @ pose, joint.text("parent", "link")
            if upper in self.kept:
                self.kept.add(link)
                quat = mat2quat(pose[:3, :3]).round(12).tolist()
                offset = pose[:3, 3].round(12).tolist()
                return {"link": link, "parent": upper, "offset": offset, "quat": quat}
        raise ValueError(f"a joint that is not listed moves {link}; list each after its parent's")

    def described(self, given: Any, max_speed: Any) -> dict[str, Any]:
        """`given` is a joint's name, or its keys, which take the place of the URDF's."""
        own = given if isinstance(given, dict) else {"name": given}
        joint = self.joints.get(str(own.get("name")))
        if joint is None or joint.kind not in TYPES:
            movable = [name for name, each in self.joints.items() if each.kind in TYPES]
            raise ValueError(f"{own.get('name')} is none of the URDF's joints {movable}")
        found = {"type": TYPES[joint.kind], "axis": joint.numbers("axis", "xyz", "1 0 0")}
        ends = [*joint.numbers("limit", "lower", "0"), *joint.numbers("limit", "upper", "0")]
        limits: dict[str, Any] = {
            "range": (-ENDLESS, ENDLESS) if joint.kind == "continuous" else ends
        }
        # A URDF says what the motors can do, so it may only lower what the file allows.
        (speed,) = joint.numbers("limit", "velocity", "0")
        if isinstance(max_speed, int | float) and 0 < speed < max_speed:
            limits["max_speed"] = speed
        return found | limits | self.keep(joint.text("child", "link")) | own


def with_urdf(content: dict[str, Any], folder: Path) -> dict[str, Any]:
    """The content that the robot file would have without its keys `urdf` and `tool_link`."""
    content = dict(content)
    tree = _Tree(folder / Path(str(content.pop("urdf"))).expanduser())
    base, tool = content.get("base_link"), content.pop("tool_link", None)
    arm, hand = content.get("arm"), content.get("hand")
    if not (isinstance(base, str) and isinstance(tool, str) and isinstance(arm, dict)):
        raise ValueError("with a urdf, give the arm, and the names of its base_link and tool_link")
    tree.kept.add(base)
    chain = [joint.name for joint in tree.way(base, tool) if joint.kind != "fixed"]
    joints = [tree.described(each, arm.get("max_speed")) for each in _listed(arm, chain)]
    if [joint["name"] for joint in joints] != chain:
        raise ValueError(f"list the arm's joints as {chain}, or leave them out")
    content["arm"] = arm | {"joints": joints}
    if tool not in tree.kept:
        content["flange"] = tree.keep(tool)
    if isinstance(hand, dict):
        content["hand"] = _hand(hand, tree, tool)
    return content


def _listed(group: dict[str, Any], otherwise: list[str]) -> list[Any]:
    joints = group.get("joints", otherwise)
    return joints if isinstance(joints, list) else [joints]


def _hand(hand: dict[str, Any], tree: _Tree, tool: str) -> dict[str, Any]:
    """With the joints that mimic its own. Its palm is a frame at the tool."""
    mount = {"link": f"{tool}_palm", "parent": tool, "offset": (0, 0, 0), "quat": (1, 0, 0, 0)}
    joints = [tree.described(each, hand.get("max_speed")) for each in _listed(hand, [])]
    driven = [joint["name"] for joint in joints]
    if not driven or any(tree.joints[name].text("mimic", "joint") for name in driven):
        raise ValueError("list the hand's joints that have motors, and none that mimics another")
    followers = [joint for joint in tree.joints.values() if joint.text("mimic", "joint") in driven]
    followers.sort(key=lambda joint: len(tree.way(tool, joint.text("child", "link"))))
    mimics = [
        tree.described(joint.name, None)
        | {
            "follows": joint.text("mimic", "joint"),
            "multiplier": joint.numbers("mimic", "multiplier", "1")[0],
            "shift": joint.numbers("mimic", "offset", "0")[0],
        }
        for joint in followers
        if joint.kind in TYPES
    ]
    return {"mount": mount} | hand | {"joints": joints, "mimics": mimics}
