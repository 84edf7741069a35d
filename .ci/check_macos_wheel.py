"""Checks a wheel for macOS without running it.

    python check_macos_wheel.py WHEEL LIBSYSTEM.TBD EXTENSION...

An extension is linked with its undefined names left open, so the linker cannot see a misspelt one.
"""

import re
import struct
import sys
import zipfile
from pathlib import Path

MACH_O_64, ARM64, SYMBOL_TABLE = 0xFEEDFACF, 0x0100000C, 2
UNDEFINED, DEFINED = 0x01, 0x0F  # the types of external symbols


def symbols_of(image):
    """Each name, without the underscore that C gets, and its type."""
    magic, processor, _, _, commands = struct.unpack_from("<5I", image)
    assert (magic, processor) == (MACH_O_64, ARM64), "it is not Mach-O for arm64"
    at = 32
    for _ in range(commands):
        kind, size = struct.unpack_from("<2I", image, at)
        if kind == SYMBOL_TABLE:
            table, count, names = struct.unpack_from("<3I", image, at + 8)
            for offset, type in struct.iter_unpack("<IB11x", image[table : table + 16 * count]):
                name = image[names + offset : image.index(0, names + offset)]
                yield name.decode().removeprefix("_"), type
        at += size


def main(path, stub, *extensions):
    system = {name.removeprefix("_") for name in re.findall(r"[\w$]+", Path(stub).read_text())}
    with zipfile.ZipFile(path) as wheel:
        images = {name: wheel.read(name) for name in wheel.namelist() if name.endswith(".so")}
    modules = {name.partition(".")[0].replace("/", ".") for name in images if "darwin" in name}
    assert modules == set(extensions), modules
    assert sum("/libs/libuv-" in name for name in images) == 2, list(images)
    for name, image in images.items():
        symbols = dict(symbols_of(image))
        is_libuv = "/libs/" in name
        entry = "uv_run" if is_libuv else f"PyInit_{Path(name).name.partition('.')[0]}"
        assert symbols.get(entry) == DEFINED, f"{name} does not export {entry}"
        needed = {symbol for symbol, type in symbols.items() if type == UNDEFINED}
        missing = {s for s in needed - system if is_libuv or not s.startswith(("Py", "_Py"))}
        assert needed and not missing, f"{name} needs {sorted(missing)}"
        print(f"{name}: {len(needed)} imports, {len(needed & system)} of them from libSystem")


if __name__ == "__main__":
    main(*sys.argv[1:])
