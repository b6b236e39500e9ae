"""A 3Dconnexion SpaceMouse, through pyspacemouse."""

import timeit
from typing import Any

from skillweave_core.extras import install_command
from skillweave_hw.hardware import DeviceError

MAX_QUEUED_REPORTS = 1000
STALE_S = 0.2  # a deflected cap reports about 60 times a second


class SpaceMouse:
    """`read` raises a DeviceError while the device is away, and opens it again when it is back."""

    def __init__(self) -> None:
        try:
            import easyhid
            import pyspacemouse

            pyspacemouse.get_connected_devices_by_path()  # only this finds hidapi missing
        except (ImportError, OSError, RuntimeError) as error:
            raise DeviceError(
                f"The SpaceMouse's libraries are missing ({error}). Run: "
                f"{install_command('teleop')} && sudo apt-get install libhidapi-hidraw0"
            ) from error
        self._library, self._read_error = pyspacemouse, easyhid.HIDException
        self._interfaces: list[Any] = []

    def read(self) -> tuple[list[float], list[int]]:
        """The newest axes, forward, left, up, roll, pitch and yaw from -1 to 1, and the buttons.

        A button counts as pressed if it was so at any time since the last call.
        """
        if not self._interfaces:
            self._open()
        try:
            state, buttons = max(map(_drained, self._interfaces), key=lambda found: found[0].t)
        except self._read_error as error:
            self.close()
            raise DeviceError("The SpaceMouse is gone. Check its cable.") from error
        axes = [state.x, state.y, state.z, state.roll, state.pitch, state.yaw]
        # The library repeats its last state for ever, as when a wireless link drops in mid-push.
        is_fresh = timeit.default_timer() - state.t < STALE_S
        return [max(-1.0, min(1.0, axis)) if is_fresh else 0.0 for axis in axes], buttons

    def close(self) -> None:
        while self._interfaces:
            self._interfaces.pop().close()

    def _open(self) -> None:
        # A wireless receiver has several interfaces, of which only one speaks.
        paths = self._library.get_connected_devices_by_path()
        if not paths:
            raise DeviceError("No SpaceMouse is connected. Plug it in, or use --input keyboard.")
        try:
            for path in paths:
                convention = self._library.AxisConvention.ROS
                self._interfaces.append(
                    self._library.open_by_path(path, axis_convention=convention)
                )
        except (RuntimeError, OSError) as error:
            self.close()
            raise DeviceError(
                "The SpaceMouse will not open. Install config/udev/99-skillweave.rules, and plug "
                "it in again."
            ) from error


def _drained(interface: Any) -> tuple[Any, list[int]]:
    """Each read takes one report from a queue, and a backlog would move the robot on."""
    state = interface.read()
    buttons = list(state.buttons)
    for _ in range(MAX_QUEUED_REPORTS):
        seen = state.t
        if interface.read().t == seen:
            break
        buttons = [max(pair) for pair in zip(buttons, state.buttons, strict=True)]
    return state, buttons
