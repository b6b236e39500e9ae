"""The console's keys in the terminal, so that a pedal works whichever of the two has the focus."""

import json
import math
import os
import re
import select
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
ONE_KEY = re.compile(r"\x1b\[[0-9;]*[A-Za-z~]|\x1bO[A-Z]|.", re.DOTALL)
# A held key first repeats after up to this long, and from then on at least this often.
REPEAT_DELAY_S, REPEAT_PERIOD_S = 0.7, 0.12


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
        threading.Thread(target=_forward, args=(commands, port), daemon=True).start()
        yield
    finally:
        termios.tcsetattr(sys.stdin, termios.TCSAFLUSH, settings)


def pressed_keys(terminal: int) -> Iterator[str]:
    """A key that is held down counts once, except for escape."""
    last_key, last_heard = "", -math.inf
    while typed := os.read(terminal, 64).decode(errors="ignore"):
        for code in ONE_KEY.findall(typed):
            key, now = KEY_NAMES.get(code, code.lower()), time.monotonic()
            since, last_key, last_heard = (
                now - last_heard if key == last_key else math.inf,
                key,
                now,
            )
            # A quick second tap differs from the first repeat in that nothing follows it.
            if (
                key == "escape"
                or since > REPEAT_DELAY_S
                or (
                    since > REPEAT_PERIOD_S
                    and not select.select([terminal], [], [], REPEAT_PERIOD_S)[0]
                )
            ):
                yield key


def _forward(commands: dict[str, str], port: int) -> None:
    for key in pressed_keys(sys.stdin.fileno()):
        if key in commands:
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
