"""A LEAP Hand on a pty, linked as FOLDER/hand: python -m skillweave_sim.emulators.dynamixel FOLDER

It speaks Dynamixel Protocol 2.0. Add `lite` after the folder for the Lite hand's motors.
"""

import os
import signal
import struct
import sys
import time
import tty
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fastcrc import crc16

from skillweave_hw.drivers.leap import registers
from skillweave_sim.emulators.motor import Motor
from skillweave_sim.emulators.plant import Fault, running_plant

HEADER, STATUS = b"\xff\xff\xfd\x00", 0x55
PING, READ, WRITE, REBOOT, SYNC_READ, SYNC_WRITE = 0x01, 0x02, 0x03, 0x08, 0x82, 0x83
BAD_INSTRUCTION = 2
FIRMWARE = 52
# How the hand is wired: the joint that each motor turns, by ID.
JOINT_OF_ID = (1, 0, 2, 3, 5, 4, 6, 7, 9, 8, 10, 11, 12, 13, 14, 15)


def packet(motor_id: int, body: bytes) -> bytes:
    """`body` is the instruction and its parameters."""
    stuffed = body.replace(HEADER[:3], HEADER[:3] + b"\xfd")
    framed = HEADER + struct.pack("<BH", motor_id, len(stuffed) + 2) + stuffed
    return framed + struct.pack("<H", crc16.umts(framed))


def take_packets(received: bytearray) -> Iterator[tuple[int, bytes]]:
    """Remove each whole packet from the buffer, and yield the ID and body of the sound ones."""
    while (start := received.find(HEADER)) >= 0 and len(received) >= start + 7:
        end = start + 7 + int.from_bytes(received[start + 5 : start + 7], "little")
        if len(received) < end:
            return
        framed = bytes(received[start:end])
        del received[:end]
        if crc16.umts(framed[:-2]) == int.from_bytes(framed[-2:], "little"):
            yield framed[4], framed[7:-2].replace(HEADER[:3] + b"\xfd", HEADER[:3])


class MotorBus:
    def __init__(self, plant: Any, model: int) -> None:
        self.motors = {i: Motor(plant, i, joint, model) for i, joint in enumerate(JOINT_OF_ID)}

    def answer(self, motor_id: int, body: bytes) -> tuple[bytes, float]:
        """What comes back, and after how many seconds of the motors' return delays."""
        replies = list(self._replies(motor_id, body[0], body[1:]))
        delay = sum(2e-6 * motor[registers.RETURN_DELAY] for motor, _, _ in replies)
        return b"".join(_status(*reply) for reply in replies), delay

    def _replies(
        self, motor_id: int, instruction: int, parameters: bytes
    ) -> Iterator[tuple[Motor, int, bytes]]:
        address, count = struct.unpack("<HH", parameters[:4].ljust(4, b"\0"))
        if instruction == SYNC_WRITE:
            for start in range(4, len(parameters), count + 1):
                if motor := self._listening(parameters[start]):
                    motor.write(address, parameters[start + 1 : start + 1 + count])
        elif instruction == SYNC_READ:
            for wanted in parameters[4:]:
                # Each motor waits for the one before it, so one silence ends the answers.
                if not (motor := self._listening(wanted)):
                    return
                yield motor, 0, motor.read(address, count)
        elif not (motor := self._listening(motor_id)):
            return
        elif instruction == PING:
            yield motor, 0, motor.read(0, 2) + bytes([FIRMWARE])
        elif instruction == READ:
            yield motor, 0, motor.read(address, count)
        elif instruction == WRITE:
            yield motor, motor.write(address, parameters[2:]), b""
        elif instruction == REBOOT:
            motor.reboot()
            yield motor, 0, b""
        else:
            yield motor, BAD_INSTRUCTION, b""

    def _listening(self, motor_id: int) -> Motor | None:
        motor = self.motors.get(motor_id)
        return None if motor is None or motor.fault == Fault.SILENT_MOTOR else motor


def _status(motor: Motor, error: int, data: bytes) -> bytes:
    sound = packet(motor.id, bytes([STATUS, error | motor.alert]) + data)
    if motor.fault == Fault.CORRUPT_PACKETS:
        return sound[:-3] + bytes([sound[-3] ^ 0x10]) + sound[-2:]
    return sound


def main() -> None:
    signal.signal(signal.SIGINT, lambda *_: os._exit(0))  # it has nothing to save
    folder = Path(sys.argv[1])
    model = registers.LITE_HAND_MODEL if sys.argv[2:3] == ["lite"] else registers.FULL_HAND_MODEL
    bus = MotorBus(running_plant(folder), model)
    ours, theirs = os.openpty()
    tty.setraw(theirs)
    (folder / "hand").symlink_to(os.ttyname(theirs))
    received = bytearray()
    while True:
        received += os.read(ours, 4096)
        for motor_id, body in take_packets(received):
            reply, delay = bus.answer(motor_id, body)
            if delay:
                time.sleep(delay)
            os.write(ours, reply)


if __name__ == "__main__":
    main()
