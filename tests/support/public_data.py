"""Real replies, exports and corpora, which belong to their authors and are not in the project."""

import json
import os
import runpy
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import pytest

ROOT = Path(__file__).parents[2]
DATA = Path(os.environ.get("TEST_DATA", ROOT.parent / "shared" / "data"))
needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="no public data: set TEST_DATA")


def indexed(folder, prefix=""):
    """The entries of a folder's index.json, as test parameters."""
    if not DATA.is_dir():
        return [pytest.param(None, None, marks=needs_data)]
    files = json.loads((DATA / folder / "index.json").read_bytes())["files"]
    return [
        pytest.param(DATA / folder / entry["file"], entry, id=entry["file"])
        for entry in files
        if entry["file"].startswith(prefix)
    ]


@cache
def strict_model():
    """A fuller stand-in for the providers, as a module, if it lies beside the data."""
    path = DATA.parent / "tools/strict_model.py"
    return SimpleNamespace(**runpy.run_path(str(path))) if path.exists() else None
