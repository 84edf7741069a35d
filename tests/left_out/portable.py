"""What only Linux has: left out on macOS, and in a build with PYLIBUV_PORTABLE=1."""

LEFT_OUT = {}
