# Signals on Windows. libuv hears of Ctrl-C and Ctrl-Break from the console, ahead of Python's
# handlers, and leaves those as they are.
from pylibuv.uv._libuv cimport uv_signal_t

# From handles/signal.pyx: Signal, on_signal


cdef int claim_signal(Signal handle, int number) noexcept:
    cdef int status = handle.loop.api.uv_signal_start(<uv_signal_t*>handle.raw, on_signal, number)
    if status == 0:
        handle.signum = number
    return status


cdef void give_signal_back(Signal handle) noexcept:
    handle.loop.api.uv_signal_stop(<uv_signal_t*>handle.raw)
    handle.signum = 0
