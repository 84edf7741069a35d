"""What only glibc can do. No test needs that: those of RTLD_DEEPBIND expect a refusal here."""

LEFT_OUT = {}
