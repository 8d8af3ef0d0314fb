"""Has autodoc describe all of `nestrt.__all__`, and reports the names that have no docstring."""

import sys
from pathlib import Path
from typing import Any

from sphinx.util.logging import getLogger

from pages import PYTHON_REFERENCE, write

PAGE = """\
Python reference
================

.. automodule:: nestrt
   :members:
   :undoc-members:
"""


def write_page(app: Any) -> None:
    write(Path(app.srcdir), PYTHON_REFERENCE, PAGE)


def require_docstring(app: Any, domain: str, kind: str, content: Any) -> None:
    if domain != "py" or any(x.tagname not in ("desc", "index") for x in content.children):
        return
    name = content.parent.children[0]["fullname"]
    if kind == "attribute":  # Its class's docstring may speak for it.
        owner, attribute = name.split(".")
        if f"`{attribute}`" in (getattr(sys.modules["nestrt"], owner).__doc__ or ""):
            return
    getLogger(__name__).warning(f"undocumented: nestrt.{name}")


def setup(app: Any) -> None:
    app.connect("builder-inited", write_page)
    app.connect("object-description-transform", require_docstring)
