"""The compiled part of the asyncio loop."""

# What the other parts stand on
include "platform.pyx"
include "system.pyx"
include "ring.pyx"

# Callbacks, timers and turns
include "patches.pyx"
include "provenance.pyx"
include "handles.pyx"
include "running.pyx"
include "timers.pyx"
include "core.pyx"
include "entry_points.pyx"
include "turn.pyx"
include "driver.pyx"
include "virtual_time.pyx"
include "executor.pyx"

# Descriptors and sockets
include "watchers.pyx"
include "files.pyx"
include "readiness.pyx"
include "stepping.pyx"
include "addresses.pyx"
include "socket_io.pyx"
include "socket_guard.pyx"
include "sock_calls.pyx"
include "lookups.pyx"

# Transports, and the channels behind them
include "joining.pyx"
include "tls_session.pyx"
include "channel.pyx"
include "delivery.pyx"
include "endpoint.pyx"
include "stream.pyx"
include "pipes.pyx"
include "datagrams.pyx"
include "tls.pyx"
include "accept.pyx"
include "transports.pyx"

# For loop health
include "workload.pyx"
