"""Drivers: the interface in `driver.py`, and a folder for each make of arm or hand."""

from skillweave_hw.drivers.driver import Driver, Examinable, Guidable, Reading, Releasable
from skillweave_hw.hardware import DeviceError

__all__ = ["DeviceError", "Driver", "Examinable", "Guidable", "Reading", "Releasable"]
