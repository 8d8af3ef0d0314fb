"""Has autodoc describe all of `nestrt.__all__`, and reports the names that have no docstring."""

import re
import sys
from pathlib import Path
from typing import Any

from sphinx.ext.napoleon import GoogleDocstring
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


def read_sections(app: Any, kind: str, name: str, thing: Any, _: Any, lines: list[str]) -> None:
    """As Sphinx's extension does, but that takes an attribute's first colon for a type's end."""
    lines[:] = GoogleDocstring(lines).lines()


def tidy_signature(app: Any, kind: str, name: str, thing: Any, _: Any, *parts: str | None) -> Any:
    if kind == "class" and "constructor is private" in " ".join(str(thing.__doc__).split()):
        return "", None
    # Sphinx leaves this wrapper on an alias that stands inside another type.
    return tuple(x and re.sub(r"TypeAliasForwardRef\('(\w+)'\)", r"\1", x) for x in parts)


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
    app.connect("autodoc-process-docstring", read_sections)
    app.connect("autodoc-process-signature", tidy_signature)
    app.connect("object-description-transform", require_docstring)
