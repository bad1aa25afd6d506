"""Compile the hot modules with mypyc where a C compiler works; elsewhere they run interpreted."""

import os
import sys
import tempfile
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.dist import Distribution

MARKER = "# Compiled by mypyc."


def compiler_works() -> bool:
    with tempfile.TemporaryDirectory() as folder:
        probe = Path(folder, "probe.c")
        probe.write_text("#include <Python.h>\n")
        command = build_ext(Distribution({"ext_modules": [Extension("probe", [str(probe)])]}))
        command.build_lib = command.build_temp = folder
        try:
            command.ensure_finalized()
            command.run()
        except Exception as error:  # Each platform's toolchain fails in its own way.
            print(f"tailsess will run interpreted: {error}", file=sys.stderr)
            return False
    return True


def extensions() -> list[Extension]:
    # In an editable install a stale extension would hide every edit.
    if {"editable_wheel", "egg_info", "dist_info", "sdist"} & set(sys.argv) or os.environ.get("NO_MYPYC"):
        return []
    if not compiler_works():
        return []
    from mypyc.build import mypycify

    hot = sorted(str(path) for path in Path("tailsess").rglob("*.py") if MARKER in path.read_text("utf-8"))
    options = ["--config-file=", "--ignore-missing-imports", "--follow-imports=silent"]
    return mypycify([*options, *hot], group_name="tailsess.native", debug_level="0")


setup(ext_modules=extensions())
