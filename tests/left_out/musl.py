"""What glibc has, and musl has not."""

LEFT_OUT = {}
