"""Each public name has a docstring. Editors read the stubs, so those say what the code says."""

import ast
import importlib
import inspect
from operator import attrgetter
from pathlib import Path

import pytest
from test_pages import MODULES, public_names

import pylibuv

pytestmark = pytest.mark.unsanitized

STUBS = sorted(Path(pylibuv.__file__).parent.glob("*/_*.pyi"))


@pytest.mark.parametrize("module", MODULES)
def test_every_public_function_class_and_property_has_a_docstring(module):
    module = importlib.import_module(module)
    named = {full: attrgetter(full)(module) for full, _ in public_names(module)}
    assert [
        full
        for full, value in named.items()
        if (callable(value) or isinstance(value, property) or inspect.isgetsetdescriptor(value))
        and not inspect.getdoc(value)
    ] == []


def definitions(tree, owner):
    for node in tree.body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef) and not node.name.startswith("_"):
            is_setter = any(ast.unparse(each).endswith(".setter") for each in node.decorator_list)
            value = getattr(owner, node.name, None)
            is_tuple = isinstance(value, type) and issubclass(value, tuple)
            if value is not None and not is_setter and not is_tuple:
                yield node, value
                if isinstance(node, ast.ClassDef):
                    yield from definitions(node, value)


@pytest.mark.parametrize("stub", STUBS, ids=lambda stub: stub.stem)
def test_a_stub_has_the_docstrings_of_its_extension(stub):
    extension = importlib.import_module(f"pylibuv.{stub.parent.name}.{stub.stem}")
    assert [
        node.name
        for node, value in definitions(ast.parse(stub.read_text(encoding="utf-8")), extension)
        if value.__doc__ and (ast.get_docstring(node) or "").split() != value.__doc__.split()
    ] == []
