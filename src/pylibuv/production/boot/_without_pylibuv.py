"""Run when the command's own Python lacks pylibuv. That matters only if it uses asyncio."""

import sys


class Notice:
    is_given = False

    @classmethod
    def find_spec(cls, name: str, path: object = None, target: object = None) -> None:
        if name == "asyncio" and not cls.is_given:
            cls.is_given = True
            advice = "cannot import pylibuv, so it keeps its own loop; install pylibuv there"
            print("pylibuv:", sys.executable, advice, file=sys.stderr)


sys.meta_path.insert(0, Notice)
