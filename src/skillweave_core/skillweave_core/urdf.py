"""The robot file as URDF, for viewers. Its links are drawn as rods, and have no mass."""

import math
from collections.abc import Iterable
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np
from transforms3d.euler import quat2euler

from skillweave_core.robot import Mimic, Robot
from skillweave_core.settings import Vector3

ARM_ROD_M, HAND_ROD_M = 0.03, 0.008  # radii


def urdf_of(robot: Robot) -> str:
    robot.require_kinematics("A URDF")
    root = Element("robot", name=robot.name)
    links = {
        name: SubElement(root, "link", name=name)
        for name in (robot.base_link, *(place.link for place in robot.placements))
    }
    moved_by = {joint.link: (joint, group) for joint, group in robot.moving_joints}
    for place in robot.placements:
        element = SubElement(root, "joint", name=f"{place.link}_mount", type="fixed")
        SubElement(element, "parent", link=place.parent)
        SubElement(element, "child", link=place.link)
        _origin(element, place.offset, quat2euler(place.quat))
        joint, group = moved_by.get(place.link, (None, robot.hand))
        _rod(links[place.parent], place.offset, ARM_ROD_M if group is robot.arm else HAND_ROD_M)
        if joint is not None:
            element.attrib |= {"name": joint.name, "type": joint.type}
            axis = np.array(joint.axis or group.axis)
            SubElement(element, "axis", xyz=_numbers(axis / np.linalg.norm(axis)))
            (lower, upper), speed = map(str, joint.range), str(joint.max_speed or group.max_speed)
            SubElement(element, "limit", lower=lower, upper=upper, velocity=speed, effort="0")
        if isinstance(joint, Mimic):
            ratio, shift = str(joint.multiplier), str(joint.shift)
            SubElement(element, "mimic", joint=joint.follows, multiplier=ratio, offset=shift)
    for finger in robot.hand.fingers:
        _rod(links[finger.link], finger.tip, HAND_ROD_M)
    indent(root)
    return tostring(root, "unicode") + "\n"


def _rod(link: Element, end: Vector3, radius: float) -> None:
    if length := float(np.linalg.norm(end)):
        visual = SubElement(link, "visual")
        x, y, z = end  # a cylinder lies along its own z axis
        _origin(visual, np.divide(end, 2), (0, math.atan2(math.hypot(x, y), z), math.atan2(y, x)))
        shape = {"radius": str(radius), "length": _numbers([length])}
        SubElement(SubElement(visual, "geometry"), "cylinder", shape)


def _origin(parent: Element, offset: Iterable[float], angles: Iterable[float]) -> None:
    SubElement(parent, "origin", xyz=_numbers(offset), rpy=_numbers(angles))


def _numbers(values: Iterable[float]) -> str:
    return " ".join(f"{round(value, 10):.10g}" for value in values)
