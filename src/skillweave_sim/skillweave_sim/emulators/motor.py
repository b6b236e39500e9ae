"""How one Dynamixel XC330 or XL330 behaves, the awkward parts included."""

from typing import Any

from skillweave_hw.drivers.leap import registers
from skillweave_hw.drivers.leap.registers import Register
from skillweave_sim.emulators.plant import ARM_JOINTS, Fault

FAULTY_ID = 6  # the motor that faults are injected into
ACCESS_ERROR, ALERT = 7, 0x80
OVERLOAD = 0x20
CURRENT_LIMIT_MA = {registers.FULL_HAND_MODEL: 2352, registers.LITE_HAND_MODEL: 1750}
# As shipped. Only the Lite hand's motors shut down on a bad voltage.
SHUTDOWN_ON = {registers.FULL_HAND_MODEL: 0x34, registers.LITE_HAND_MODEL: 0x35}
ERROR_OF_FAULT = {Fault.OVERLOAD: OVERLOAD, Fault.BAD_VOLTAGE: registers.BAD_VOLTAGE}


class Motor:
    """`table` is its control table, and `joint` its place among the hand's joints."""

    def __init__(self, plant: Any, motor_id: int, joint: int, model: int) -> None:
        self.id = motor_id
        self.table = bytearray(256)
        self._plant = plant
        self._joint = joint
        self._scene = plant["scene"]
        self[registers.MODEL], self[registers.CURRENT_LIMIT] = model, CURRENT_LIMIT_MA[model]
        self[registers.RETURN_DELAY], self[registers.OPERATING_MODE] = 250, 3
        self[registers.SHUTDOWN] = SHUTDOWN_ON[model]
        self.reboot()

    def __getitem__(self, register: Register) -> int:
        return register.decode(
            bytes(self.table[register.address : register.address + register.size])
        )

    def __setitem__(self, register: Register, value: int) -> None:
        self.table[register.address : register.address + register.size] = register.encode(value)

    @property
    def fault(self) -> Fault:
        return Fault(self._plant["fault"]) if self.id == FAULTY_ID else Fault.NONE

    @property
    def alert(self) -> int:
        return ALERT if self.table[registers.HARDWARE_ERROR.address] else 0

    def reboot(self) -> None:
        """Everything from the torque switch upwards is lost."""
        self.table[registers.TORQUE.address :] = bytes(256 - registers.TORQUE.address)
        self._reset_for_mode()
        self._act()

    def read(self, address: int, count: int) -> bytes:
        self._sense()
        return bytes(self.table[address : address + count])

    def write(self, address: int, data: bytes) -> int:
        """Return the error number, or 0."""
        self._sense()
        if address < registers.TORQUE.address and self[registers.TORQUE]:
            return ACCESS_ERROR
        self.table[address : address + len(data)] = data
        if address == registers.OPERATING_MODE.address:
            self._reset_for_mode()
        self._act()
        return 0

    def _reset_for_mode(self) -> None:
        self[registers.P_GAIN], self[registers.D_GAIN] = 1100, 500
        self[registers.GOAL_CURRENT] = self[registers.CURRENT_LIMIT]

    def _sense(self) -> None:
        fault = self.fault
        if self._scene != self._plant["scene"]:
            self._scene = self._plant["scene"]
            self[registers.GOAL_POSITION] = self._ticks("goals")
        self[registers.PRESENT_POSITION] = self._ticks("angles") + 2048 * (
            fault == Fault.WRONG_HORN
        )
        self[registers.TEMPERATURE] = 67 if fault == Fault.HOT_MOTOR else 35
        if fault in ERROR_OF_FAULT:
            self[registers.HARDWARE_ERROR] |= ERROR_OF_FAULT[fault]
            self._act()
        elif fault == Fault.POWER_DIP:
            self.reboot()

    def _act(self) -> None:
        if self[registers.HARDWARE_ERROR] & self[registers.SHUTDOWN]:
            self[registers.TORQUE] = 0
        is_capped = self[registers.OPERATING_MODE] == registers.CURRENT_CAPPED_POSITION
        current = self[registers.GOAL_CURRENT if is_capped else registers.CURRENT_LIMIT]
        self._plant["hand_current_ma"][self._joint] = abs(current) * self[registers.TORQUE]
        if self[registers.TORQUE]:
            ticks = self[registers.GOAL_POSITION] - registers.FLAT_HAND_TICKS
            self._plant["goals"][ARM_JOINTS + self._joint] = ticks * registers.RADIANS_PER_TICK

    def _ticks(self, field: str) -> int:
        angle = float(self._plant[field][ARM_JOINTS + self._joint])
        return round(angle / registers.RADIANS_PER_TICK) + registers.FLAT_HAND_TICKS
