# Builds the C programs that embed Python. Run them with this Python's environment activated.
#   make                               against the libuv and the GLib that pkg-config finds
#   make UV_PREFIX=/some/prefix        against the libuv there
#   make CFLAGS=-fsanitize=address
PYTHON ?= python3
config = $(shell $(PYTHON) -c 'import sysconfig; print(sysconfig.get_config_var("$(1)"))')

PYLIBUV_INCLUDE := $(shell $(PYTHON) -c 'import pylibuv; print(pylibuv.get_include())')
PYTHON_LIBDIR := $(call config,LIBDIR)
PYTHON_FLAGS := -I$(call config,INCLUDEPY) -L$(PYTHON_LIBDIR) -Wl,-rpath,$(PYTHON_LIBDIR) \
	-lpython$(call config,LDVERSION)
COMPILE = $(CC) -std=c11 -Wall -Wextra -Werror $(CFLAGS) $< -o $@ $(PYTHON_FLAGS)

ifdef UV_PREFIX
UV_FLAGS = -I$(UV_PREFIX)/include $(UV_PREFIX)/lib/libuv.so -Wl,-rpath,$(UV_PREFIX)/lib
else
UV_FLAGS = $(shell pkg-config --cflags --libs libuv)
endif
STATIC_UV_FLAGS = $(shell pkg-config --cflags --libs --static libuv-static)

all: host/server host/reattach guest/glib

# -idirafter lets the host's own uv.h come before the one that pylibuv ships.
host/%: host/%.c
	$(COMPILE) -idirafter "$(PYLIBUV_INCLUDE)" $(UV_FLAGS)

host/server-static: host/server.c
	$(COMPILE) -idirafter "$(PYLIBUV_INCLUDE)" -DSTATIC_LIBUV $(STATIC_UV_FLAGS)

guest/glib: guest/glib.c
	$(COMPILE) -I"$(PYLIBUV_INCLUDE)" $(shell pkg-config --cflags --libs glib-2.0)
