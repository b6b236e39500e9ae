"""The console's keys in the terminal, so that a pedal works whichever of the two has the focus."""

import json
import os
import sys
import termios
import threading
import time
import tty
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from http.client import HTTPConnection

from skillweave.console.address import HOST

# As browsers name them.
KEY_NAMES = {" ": "space", "\x1b": "escape", "\n": "enter", "\t": "tab", "\x7f": "backspace"}
KEY_NAMES |= {"\x1b[5~": "pageup", "\x1b[6~": "pagedown"}
REPEAT_S = 0.7  # a held key first repeats after up to this long


@contextmanager
def forwarding_keys(keys: Mapping[str, Sequence[str]], port: int) -> Iterator[None]:
    """`keys` are by command. Without a terminal, this does nothing."""
    if not sys.stdin.isatty() or os.tcgetpgrp(sys.stdin.fileno()) != os.getpgrp():
        yield
        return
    print("Keys:", ", ".join(f"{' or '.join(own)}: {name}" for name, own in keys.items()))
    commands = {key: name for name, own in keys.items() for key in own}
    settings = termios.tcgetattr(sys.stdin)
    tty.setcbreak(sys.stdin)
    try:
        threading.Thread(target=_read_keys, args=(commands, port), daemon=True).start()
        yield
    finally:
        termios.tcsetattr(sys.stdin, termios.TCSAFLUSH, settings)


def _read_keys(commands: dict[str, str], port: int) -> None:
    last_heard: dict[str, float] = {}
    while typed := os.read(sys.stdin.fileno(), 16).decode(errors="ignore"):
        key = KEY_NAMES.get(typed, typed.lower())
        is_repeat = time.monotonic() - last_heard.get(key, -REPEAT_S) < REPEAT_S
        last_heard[key] = time.monotonic()
        if key in commands and not is_repeat:
            # Each on its own thread, so that stop never waits for another.
            threading.Thread(target=_send, args=(commands[key], port), daemon=True).start()


def _send(command: str, port: int) -> None:
    try:
        with closing(HTTPConnection(HOST, port)) as connection:
            body, headers = json.dumps({"name": command}), {"Content-Type": "application/json"}
            connection.request("POST", "/command", body, headers)
            reply = connection.getresponse()
            text = reply.read().decode()
    except OSError:
        print("The graph is not up yet.")
        return
    if command in ("enable", "stop", "clutch", "calibrate"):  # the recorder speaks for itself
        print(json.loads(text) if reply.status == 200 else text)
