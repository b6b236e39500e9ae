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
from collections.abc import Iterator
from contextlib import closing, contextmanager
from http.client import HTTPConnection

from skillweave.console.address import HOST
from skillweave.graph.node_spec import NodeSpec
from skillweave_collect.teleop.settings import Teleop

# As browsers name them.
KEY_NAMES = {" ": "space", "\x1b": "escape", "\n": "enter", "\t": "tab", "\x7f": "backspace"}
KEY_NAMES |= {"\x1b[5~": "pageup", "\x1b[6~": "pagedown"}
ONE_KEY = re.compile(r"\x1b\[[0-9;]*[A-Za-z~]|\x1bO[A-Z]|.", re.DOTALL)
# A held key first repeats after up to this long, and from then on at least this often.
REPEAT_DELAY_S, REPEAT_PERIOD_S = 0.7, 0.12


@contextmanager
def forwarding_keys(graph: list[NodeSpec]) -> Iterator[None]:
    """Without a terminal, or in a graph that takes no keys, this does nothing."""
    console = next(node.parameters for node in graph if node.name == "console")
    if not (console["teleop"] and sys.stdin.isatty() and os.tcgetpgrp(0) == os.getpgrp()):
        yield
        return
    keys, port = Teleop.model_validate_json(str(console["teleop"])).keys, console["port"]
    print(
        "Keys:",
        ", ".join(f"{' or '.join(own)}: {name}" for name, own in keys.items()),
        file=sys.stderr,
    )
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
        print("The graph is not up yet.", file=sys.stderr)
        return
    if command not in ("take", "discard", "redo", "undo", "next"):  # the recorder speaks for itself
        print(json.loads(text) if reply.status == 200 else text, file=sys.stderr)
