"""Libraries that instrument uvloop take its class from here."""

from pylibuv import Loop

__all__ = ["Loop"]
