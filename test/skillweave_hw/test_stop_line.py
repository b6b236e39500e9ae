import socket
import threading
import time
from contextlib import closing

from skillweave_hw.stop_line import StopLine, stop_robot


def test_it_keeps_listening_although_a_vendors_sdk_has_set_a_default_timeout():
    before, woken = socket.getdefaulttimeout(), threading.Event()
    socket.setdefaulttimeout(0.01)
    try:
        line = StopLine(woken.set)
    finally:
        socket.setdefaulttimeout(before)
    with closing(line):
        time.sleep(0.1)
        stop_robot(timeout_s=0.01)
        assert woken.wait(10)
