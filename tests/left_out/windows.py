"""What Windows lacks. `posix_names.py` finds the tests that name such a thing outright."""

LEFT_OUT = {
    "Windows: --exec cannot swap or trace a libuv": "exec/*.py",
    "Windows: `pylibuv watch` needs Linux": "production/test_watch.py",
    "Windows: there is no SIGUSR1, seccomp or chroot": "uv/test_signal.py robustness/test_confinement.py",
    "Windows: this test builds for POSIX": "bundle/test_rebuild.py",
    "Windows: there is no virtual time": "virtual_time/*.py",
}
