"""The console's keys in the terminal, so that a pedal works whichever of the two has the focus.

Escape and Ctrl-Z stop the robot directly, whatever has become of the console.
"""

import json
import math
import os
import re
import select
import signal
import sys
import termios
import threading
import time
import tty
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from http.client import HTTPConnection, HTTPException

from skillweave.console.address import HOST
from skillweave.graph.node_spec import NodeSpec
from skillweave_collect.teleop.settings import Teleop
from skillweave_hw.stop_line import stop_robot

# As browsers name them.
KEY_NAMES = {" ": "space", "\x1b": "escape", "\n": "enter", "\t": "tab", "\x7f": "backspace"}
KEY_NAMES |= {"\x1b[5~": "pageup", "\x1b[6~": "pagedown"}
ONE_KEY = re.compile(r"\x1b\[[0-9;]*[A-Za-z~]|\x1bO[A-Z]|.", re.DOTALL)
# A held key first repeats after up to this long, and from then on at least this often.
REPEAT_DELAY_S, REPEAT_PERIOD_S = 0.7, 0.12
POLL_S, CONFIRM_S, REPLY_S = 0.05, 1.0, 12.0
ROBOT_NODES = {"twin", "bridge"}
RECORDER_COMMANDS = {"take", "discard", "redo", "undo", "next"}  # the recorder speaks for itself


@contextmanager
def forwarding_keys(graph: list[NodeSpec]) -> Iterator[None]:
    """Run the graph inside this block. If it has no robot, this does nothing."""
    if not ROBOT_NODES & {node.name for node in graph}:
        yield
        return
    console = next((node.parameters for node in graph if node.name == "console"), {})
    commands = {"escape": "stop"}
    if given := console.get("teleop"):
        keys = Teleop.model_validate_json(str(given)).keys
        commands = {key: name for name, own in keys.items() for key in own}
    elif trial_keys := json.loads(str(console.get("trial_keys", "{}"))):
        commands = {key: name for name, own in trial_keys.items() for key in own}
    if os.isatty(0):
        _say("Keys: " + ", ".join(f"{key}: {name}" for key, name in commands.items()))

    with ExitStack() as stack:
        keyboard = stack.enter_context(closing(Keyboard()))
        # Stops have a thread to themselves, so that they never wait for the console.
        stops, requests, reader = (ThreadPoolExecutor(max_workers=1) for _ in range(3))
        for thread in (stops, requests, reader):
            stack.callback(thread.shutdown, wait=thread is reader, cancel_futures=True)
        stack.callback(keyboard.is_closing.set)

        def forward() -> None:
            for key in pressed_keys(keyboard.read, keyboard.has_input, time.monotonic):
                if (command := commands.get(key)) == "stop":
                    stops.submit(_stop, keyboard.is_closing)
                elif command is not None:
                    requests.submit(_send, command, int(console["port"]), time.monotonic())

        def stop_and_suspend() -> None:
            # The nodes run on while this process is suspended, with nobody at the keys.
            if _stop(keyboard.is_closing):
                keyboard.suspend()

        usual = signal.signal(signal.SIGTSTP, lambda *_: stops.submit(stop_and_suspend))
        stack.callback(signal.signal, signal.SIGTSTP, usual)
        reader.submit(forward)
        yield


class Keyboard:
    """Standard input, key by key, whenever it is a terminal that has us in the foreground."""

    def __init__(self) -> None:
        self.is_closing = threading.Event()
        self._usual_mode: list[int | list[bytes | int]] | None = None
        self._mode_lock = threading.Lock()

    def read(self) -> str:
        """Wait for some keys. Empty at the end."""
        while not self.is_closing.is_set():
            if not self._claim():
                self.is_closing.wait(POLL_S)
            elif self.has_input(POLL_S) and _is_in_foreground():
                return os.read(0, 64).decode(errors="replace")
        return ""

    def has_input(self, timeout_s: float) -> bool:
        return bool(select.select([0], [], [], timeout_s)[0])

    def suspend(self) -> None:
        """Hand the terminal back to the shell, as Ctrl-Z usually does, until `fg` or `bg`."""
        with self._mode_lock:
            self.close()
            signal.raise_signal(signal.SIGSTOP)

    def close(self) -> None:
        if self._usual_mode is not None and _is_in_foreground():
            termios.tcsetattr(0, termios.TCSAFLUSH, self._usual_mode)

    def _claim(self) -> bool:
        """A shell puts the terminal back into line mode whenever it has had it."""
        with self._mode_lock:
            if not _is_in_foreground():
                return False
            if (mode := termios.tcgetattr(0))[tty.LFLAG] & termios.ICANON:
                self._usual_mode = mode
                tty.setcbreak(0, termios.TCSANOW)
            return True


def pressed_keys(
    read: Callable[[], str], has_input: Callable[[float], bool], clock: Callable[[], float]
) -> Iterator[str]:
    """A key that is held down counts once, except for escape."""
    last_key, last_heard = "", -math.inf
    while typed := read():
        for code in ONE_KEY.findall(typed):
            key, now = KEY_NAMES.get(code, code.lower()), clock()
            since = now - last_heard if key == last_key else math.inf
            last_key, last_heard = key, now
            is_new = key == "escape" or since > REPEAT_DELAY_S
            # A quick second tap differs from the first repeat in that nothing follows it.
            if is_new or (since > REPEAT_PERIOD_S and not has_input(REPEAT_PERIOD_S)):
                yield key


def _is_in_foreground() -> bool:
    with suppress(OSError):  # standard input is not our terminal
        return os.tcgetpgrp(0) == os.getpgrp()
    return False


def _stop(is_closing: threading.Event) -> bool:
    """Keep asking, so that a stop while the graph starts is not lost."""
    if not stop_robot(CONFIRM_S):
        _say("The robot has not confirmed the stop yet. If it moves, press its emergency stop.")
        while not stop_robot(CONFIRM_S):
            if is_closing.wait(POLL_S):
                return False
    _say("The robot is stopped. To go on, reset it and then enable it.")
    return True


def _send(command: str, port: int, pressed_at: float) -> None:
    if time.monotonic() - pressed_at > CONFIRM_S:  # a stop may have come since
        _say(f"The console was busy, so {command} was dropped. Press it again.")
        return
    try:
        with closing(HTTPConnection(HOST, port, timeout=REPLY_S)) as connection:
            body, headers = json.dumps({"name": command}), {"Content-Type": "application/json"}
            connection.request("POST", "/command", body, headers)
            reply = connection.getresponse()
            text = reply.read().decode()
    except (OSError, HTTPException):
        _say(f"The console gave no answer to {command}. Wait for the graph to be up.")
        return
    if command not in RECORDER_COMMANDS:
        _say(json.loads(text) if reply.status == 200 else text)


def _say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
