"""A lab's own driver, for joints that are wherever they are told to be."""

import numpy as np

from skillweave_hw.drivers import Driver, Reading


class Gantry(Driver):
    def __init__(self, group, start):
        self.positions = np.array(start, float)
        self.is_enabled = False

    def connect(self):
        pass

    def read(self):
        return Reading(self.positions)

    def enable(self):
        self.is_enabled = True
        return self.positions

    def write(self, targets):
        assert self.is_enabled
        self.positions = targets

    def halt(self):
        self.is_enabled = False
