"""The bundled skills and the twin, made once for all the tests that use them."""

from functools import cache

import skillweave

NUT = skillweave.load_task("nut")
SUBTASKS = [subtask.name for subtask in NUT.task.subtasks]


@cache
def nut_env(speed=1.0):
    return skillweave.make_env(NUT, speed=speed)


@cache
def nut_agent(speed=1.0):
    return skillweave.load_agent(NUT, "bundled", speed=speed)
