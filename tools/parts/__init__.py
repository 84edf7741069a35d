"""Checks how the parts of an extension use one another.

Cython joins an extension's parts by `include`, which shares every name and checks nothing. So each
part lists the names that it takes from the others, and `python -m tools.parts` keeps that true.
"""
