"""What qemu's user mode cannot do, and Linux on Arm can."""

LEFT_OUT = {}
