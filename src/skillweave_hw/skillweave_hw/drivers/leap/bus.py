"""Group reads and writes through dynamixel-sdk. A read gives every value or raises."""

import select
import termios
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from dynamixel_sdk import (
    COMM_RX_CORRUPT,
    COMM_SUCCESS,
    GroupSyncRead,
    GroupSyncWrite,
    PacketHandler,
    PortHandler,
)

from skillweave_hw.drivers import DeviceError
from skillweave_hw.drivers.leap.registers import TORQUE, Register

BAUD = 4_000_000
EEPROM_WRITE_S = 0.05


class _WaitingPort(PortHandler):
    """The SDK polls for its answer without pause, which would starve the arm's thread."""

    def __init__(self, path: str) -> None:
        super().__init__(path)
        self._received = b""

    def clearPort(self) -> None:  # noqa: N802
        super().clearPort()
        self._received = b""

    def readPort(self, length: int) -> bytes:  # noqa: N802
        if len(self._received) < length and select.select([self.ser], [], [], 0.002)[0]:
            self._received += self.ser.read(4096)
        wanted, self._received = self._received[:length], self._received[length:]
        return wanted


class Bus:
    """The motors with these IDs. The port has no lock, so it serves one thread at a time."""

    def __init__(self, path: str, ids: Sequence[int]) -> None:
        self.ids = list(ids)
        self._path = path
        self._port = _WaitingPort(path)
        self._packets = PacketHandler(2.0)

    def open(self) -> None:
        with self._port_errors():
            self._port.setBaudRate(BAUD)
            self._port.ser.exclusive = True

    def close(self) -> None:
        if self._port.is_open:
            self._port.closePort()

    def read(self, register: Register) -> list[int]:
        group = GroupSyncRead(self._port, self._packets, register.address, register.size)
        for motor in self.ids:
            group.addParam(motor)
        with self._port_errors():
            result = group.txRxPacket()
        # After a failure, getData would give 0, which is a valid position half a turn away.
        answers = [bytes(group.data_dict[motor]) for motor in self.ids]
        for motor, answer in zip(self.ids, answers, strict=True):
            if result == COMM_RX_CORRUPT and not answer:
                raise DeviceError(
                    f"Hand motor {motor} sends corrupt packets. Check its cable and the 5 V supply."
                )
            if len(answer) != register.size:
                raise DeviceError(
                    f"Hand motor {motor} does not answer. Check its cable and the hand's power, "
                    "and close Dynamixel Wizard."
                )
        return [register.decode(answer) for answer in answers]

    def write(self, register: Register, values: Mapping[int, int]) -> None:
        """Values by motor ID. Motors do not answer this, so a refusal goes unseen."""
        group = GroupSyncWrite(self._port, self._packets, register.address, register.size)
        for motor, value in values.items():
            group.addParam(motor, list(register.encode(value)))
        with self._port_errors():
            if values and group.txPacket() != COMM_SUCCESS:
                raise DeviceError(f"Cannot write to the hand at {self._path}. Check its USB cable.")

    def write_checked(self, register: Register, values: Mapping[int, int]) -> None:
        self.write(register, values)
        if values and register.address < TORQUE.address:
            time.sleep(EEPROM_WRITE_S)
        for motor, value in zip(self.ids, self.read(register), strict=True):
            if values.get(motor, value) != value:
                raise DeviceError(
                    f"Hand motor {motor} refused a setting at address {register.address}. "
                    "Switch the hand off and on."
                )

    def reboot(self, motor: int) -> None:
        with self._port_errors():
            self._packets.reboot(self._port, motor)

    @contextmanager
    def _port_errors(self) -> Iterator[None]:
        try:
            yield
        except (OSError, termios.error, ValueError) as error:
            self._port.is_using = False
            raise DeviceError(
                f"Cannot use the hand's port {self._path} ({error}). Check its USB cable, that you "
                "are in the dialout group, and that no other program has it open."
            ) from error
