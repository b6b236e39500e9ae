"""A SpaceMouse's USB reports and a hand's landmarks. Run as a module, it is the SpaceMouse node."""

import socket
import struct
import sys
from types import SimpleNamespace

import numpy as np
from scipy.spatial.transform import Rotation


class HidInterface:
    """What easyhid gives for one interface of a Universal Receiver."""

    vendor_id, product_id = 0x256F, 0xC652
    product_string = manufacturer_string = serial_number = release_number = ""

    def __init__(self, path, next_report):
        self.path, self.read = path, lambda _: next_report()

    def open(self):
        pass

    def close(self):
        pass

    def set_nonblocking(self, _):
        pass


def enumeration(next_report):
    """Stands in for easyhid's. As on the real receiver, the first interface is silent."""
    found = [HidInterface("/dev/null", lambda: b""), HidInterface("/dev/zero", next_report)]
    return lambda: SimpleNamespace(device_list=found, find=lambda: found)


def cap_report(right=0, towards_user=0, down=0):
    return struct.pack("<B6h", 1, right, towards_user, down, 0, 0, 0)


def button_report(pressed):
    return bytes([3, pressed]) + bytes(11)


def landmarks(curl=0.0, spread=0.0, side="right", seed=0):
    """MediaPipe's points for a hand between flat (0) and a fist (1), turned any which way."""

    def chain(start, directions):
        return start + 0.03 * np.cumsum([(0, 0, 0), *directions], axis=0)

    def bone(bend, sideways):
        return np.cos(bend) * np.cos(sideways), np.sin(sideways), -np.sin(bend) * np.cos(sideways)

    # Palm down with the fingers along x, a right hand has its thumb towards y.
    swung = 0.3 + 1.3 * curl
    thumb = [(0.6, 0.8 * np.cos(swung), -0.8 * np.sin(swung))] * 3
    points = [(0, 0, 0), *chain((0.02, 0.02, 0), thumb)]
    for finger, y in enumerate((0.02, 0, -0.02, -0.04)):
        bones = [bone(1.2 * curl * joint, spread * (finger == 0)) for joint in (1, 2, 3)]
        points += [*chain((0.09, y, 0), bones)]
    mirrored = np.array(points) * (1, 1 if side == "right" else -1, 1)
    return Rotation.random(random_state=seed).apply(mirrored)


if __name__ == "__main__":
    import pyspacemouse.api

    from skillweave_collect.nodes.spacemouse import main

    reports = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK)
    reports.bind(sys.argv[1])

    def next_report():
        try:
            return reports.recv(64)
        except BlockingIOError:
            return b""

    pyspacemouse.api.Enumeration = enumeration(next_report)
    main()
