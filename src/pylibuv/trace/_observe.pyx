"""The parts of tracing and loop health that run per callback or per turn."""

# Hearing of a loop's callbacks, and telling where each comes from
include "tracing/observers.pyx"
include "tracing/sites.pyx"
include "tracing/phases.pyx"

# Writing them to a journal
include "tracing/journal.pyx"
include "tracing/identities.pyx"
include "tracing/recorder.pyx"
include "tracing/errors.pyx"
include "tracing/tasks.pyx"
include "tracing/sampler.pyx"
include "tracing/watch.pyx"
include "tracing/relay.pyx"

# Loop health
include "monitoring/termination.pyx"
include "monitoring/vitals.pyx"
include "monitoring/sentry.pyx"
include "monitoring/census.pyx"
