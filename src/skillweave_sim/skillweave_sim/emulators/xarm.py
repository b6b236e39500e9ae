"""An xArm control box on loopback: python -m skillweave_sim.emulators.xarm FOLDER ADDRESS

Add `6` after the address for an xArm6.
Integers on the wire are big-endian, and floats are little-endian.
"""

import asyncio
import os
import signal
import struct
import sys
from collections.abc import Awaitable, Callable
from contextlib import closing, suppress
from functools import partial
from ipaddress import IPv4Address
from pathlib import Path

from skillweave_sim.emulators.plant import Fault, running_plant
from skillweave_sim.emulators.xarm_controller import XarmController

CONTROL_PORT = 5020  # the real one, 502, needs privileges
FAST_REPORT_PORT, FAST_PERIOD_S = 30003, 0.01
FULL_REPORT_PORT, SLOW_PERIOD_S = 30001, 0.2
# Before firmware 2, the SDK polls the state and needs no feedback frames.
VERSIONS = {7: b"7,7,XS1305,AC1304,v1.11.100", 6: b"6,6,XI1305,AC1304,v1.11.100"}
ERROR_PENDING, NOT_READY, INVALID = 0x40, 0x10, 0x08

Handler = Callable[[asyncio.StreamReader, asyncio.StreamWriter], Awaitable[None]]


def answer(arm: XarmController, register: int, payload: bytes) -> bytes:
    """The status byte and the payload of the reply."""

    def floats(count: int) -> list[float]:
        return list(struct.unpack_from(f"<{count}f", payload))

    operations: dict[int, Callable[[], bytes | None]] = {
        1: lambda: VERSIONS[arm.axes].ljust(40, b"\0"),
        11: lambda: arm.motion_enable(bool(payload[1])),
        12: lambda: arm.set_state(payload[0]),
        13: lambda: bytes([arm.state]),
        14: lambda: bytes(2),
        15: lambda: bytes([arm.error, 0]),
        16: arm.clean_error,
        17: lambda: None,
        19: lambda: arm.set_mode(payload[0]),
        29: lambda: arm.set_servo_angle_j(floats(7)),
        36: lambda: arm.set_tcp_load(floats(4)),
        37: lambda: arm.set_collision_sensitivity(payload[0]),
        # Without a payload, it asks for the commanded angles.
        42: lambda: struct.pack("<7f", *(arm.measured if payload else arm.commanded)),
    }
    arm.notice_faults()
    if register not in operations:
        return bytes([INVALID])
    reply = operations[register]() or b""
    return bytes([ERROR_PENDING * bool(arm.error) | NOT_READY * (not arm.is_ready)]) + reply


def fast_report(arm: XarmController, size: int = 87) -> bytes:
    """The 100 Hz report. It has no room for errors, and here pose and torques are zero."""
    arm.notice_faults()
    head = struct.pack(">IBH", size, arm.mode << 4 | arm.state, 0)
    return head + struct.pack("<20f", *arm.commanded, *[0.0] * 13)


def full_report(arm: XarmController) -> bytes:
    """The 5 Hz report: the same, then brakes, motors, errors, tool offset and settings."""
    head, motors = fast_report(arm, size=145), 0x7F * arm.is_enabled
    settings = *arm.plant["payload"], arm.plant["collision_sensitivity"], 3
    return head + struct.pack("<4B24x4f2B3f", motors, motors, arm.error, 0, *settings, 0, 0, -1)


async def _serve_commands(
    arm: XarmController, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
) -> None:
    while True:
        transaction, protocol, length = struct.unpack(">HHH", await reader.readexactly(6))
        request = await reader.readexactly(length)
        if request and arm.plant["fault"] != Fault.LINK_LOST:  # a pulled cable closes nothing
            body = request[:1] + answer(arm, request[0], request[1:])
            writer.write(struct.pack(">HHH", transaction, protocol, len(body)) + body)


async def _serve_reports(
    report: Callable[[XarmController], bytes],
    period_s: float,
    arm: XarmController,
    _: asyncio.StreamReader,
    writer: asyncio.StreamWriter,
) -> None:
    clock = asyncio.get_running_loop().time
    due = clock()
    while True:
        if arm.plant["fault"] != Fault.LINK_LOST:
            writer.write(report(arm))
            await writer.drain()
        period = SLOW_PERIOD_S if arm.plant["fault"] == Fault.SLOW_REPORTS else period_s
        due = max(due + period, clock() - 3 * period)
        await asyncio.sleep(due - clock())


async def _until_closed(
    handler: Handler, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
) -> None:
    with closing(writer), suppress(ConnectionError, asyncio.IncompleteReadError):
        await handler(reader, writer)


async def serve(arm: XarmController, address: str) -> None:
    handlers: dict[int, Callable[..., Awaitable[None]]] = {
        FAST_REPORT_PORT: partial(_serve_reports, fast_report, FAST_PERIOD_S),
        FULL_REPORT_PORT: partial(_serve_reports, full_report, SLOW_PERIOD_S),
        CONTROL_PORT: _serve_commands,
    }
    for port, handler in handlers.items():
        await asyncio.start_server(partial(_until_closed, partial(handler, arm)), address, port)
    await asyncio.Event().wait()


def main() -> None:
    signal.signal(signal.SIGINT, lambda *_: os._exit(0))  # it has nothing to save
    folder, address = sys.argv[1:3]
    if not IPv4Address(address).is_loopback:
        sys.exit("error: The emulator listens on loopback only. Give an address such as 127.0.0.1.")
    axes = 6 if sys.argv[3:4] == ["6"] else 7
    asyncio.run(serve(XarmController(running_plant(Path(folder)), axes), address))


if __name__ == "__main__":
    main()
