"""The C API of pylibuv.h, and what a foreign event loop needs to host ours."""

include "guest.pyx"
include "bridge.pyx"
include "scope.pyx"
include "callbacks.pyx"
include "hooks.pyx"
include "stepping.pyx"
include "capsule.pyx"
