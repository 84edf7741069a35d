"""The script that `pylibuv watch` has a process run, from that process's own copy of pylibuv."""

from pylibuv.production._visit import begin

begin()
