"""Sharing a loop with C, and running one inside another event loop."""

from pylibuv.embed._capi import Guest

__all__ = ["Guest"]
