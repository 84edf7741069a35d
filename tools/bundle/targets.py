"""The system that a build is for, and which files of the platform seam it takes."""

import os
from dataclasses import dataclass

from .lock import BundleError


@dataclass(frozen=True)
class Target:
    system: str  # "linux", "darwin" or "windows"
    is_portable: bool = False  # on Linux, take the paths that macOS takes

    @classmethod
    def named(cls, platform: str) -> "Target":
        """`platform` is setuptools' name, such as "win-amd64". A cross build sets it."""
        prefixes = {"linux": "linux", "macosx": "darwin", "win": "windows", "mingw": "windows"}
        for prefix, system in prefixes.items():
            if platform.startswith(prefix):
                return cls(system, os.environ.get("PYLIBUV_PORTABLE") == "1")
        raise BundleError(f"pylibuv builds for Linux, macOS and Windows, and this is {platform}.")

    @property
    def family(self) -> str:
        """The folder in which an extension's `platform.pyx` is found."""
        return "windows" if self.system == "windows" else "posix"

    @property
    def uses_linux_extras(self) -> bool:
        return self.system == "linux" and not self.is_portable

    @property
    def header_folders(self) -> tuple[str, str]:
        """Those of `src/pylibuv/_system`. The first that has a header supplies it."""
        return self.family, "linux" if self.uses_linux_extras else "generic"
