"""What builds and checks pylibuv. None of it is installed."""
