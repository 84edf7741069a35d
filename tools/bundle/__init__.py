"""Fetches the pinned libuv releases, compiles them, and builds the extensions."""
