# The parts for Windows. ../posix has the same names, and explains them.

include "descriptors.pyx"
include "streams.pyx"
include "pipes.pyx"
include "signals.pyx"
include "children.pyx"
include "files.pyx"
