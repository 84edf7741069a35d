"""What pylibuv uses of CPython, its standard library and libuv beyond their documented interfaces.

Each use names the versions that were checked, its test, and what happens on any other version.
"""
