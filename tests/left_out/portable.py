"""What only Linux has: left out on macOS, and in a build with PYLIBUV_PORTABLE=1."""

LEFT_OUT = {
    "Not Linux: there is no --exec": """
        exec/*.py
    """,
    "Not Linux: there is no virtual time": """
        virtual_time/*.py
    """,
}
