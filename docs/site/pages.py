"""Copies the Markdown into Sphinx's source folder, and adapts what was written for GitHub.

The README becomes the front page, and its tables of pages become the navigation. A link to a public
header leads to its reference, and a link to any other file leads to a page that shows the file.
"""

import os
import re
from pathlib import Path
from typing import Any

from docutils import nodes
from sphinx.addnodes import pending_xref
from sphinx.util.logging import getLogger

ROOT = Path(__file__).resolve().parents[2]
README = ROOT / "README.md"
HEADERS = ROOT / "include" / "nestrt"
PACKAGE = ROOT / "runtime" / "python" / "nestrt"
C_REFERENCE = Path("reference/c/index.rst")
PYTHON_REFERENCE = Path("reference/python.rst")

CODE_OR_LINK = re.compile(r"^```.*?^```|`[^`]*`|(?<=\]\()([^)#:\s]+)(?=[)#])", re.S | re.M)
LANGUAGES = {".c": "c", ".h": "c", ".cpp": "cpp", ".cu": "cuda", ".py": "python", ".sh": "sh"}


def write(site: Path, page: Path, text: str) -> None:
    (site / page).parent.mkdir(parents=True, exist_ok=True)
    (site / page).write_text(text)


def complain(file: Path, line: int, message: str) -> None:
    """Fails the build, once all else that is wrong has been reported too."""
    getLogger(__name__).warning(message, location=f"{file.relative_to(ROOT)}:{line}:")


def page_for(file: Path, site: Path) -> Path:
    """The page that stands for a file or folder of the repository. It is written if need be."""
    name = file.relative_to(ROOT)
    if file == README:
        return Path("index.md")
    if file.is_relative_to(ROOT / "docs") and file.suffix in (".md", ".svg", ".png"):
        return name
    if file == HEADERS:
        return C_REFERENCE
    if file.parent == HEADERS and file.suffix == ".h":
        return C_REFERENCE.with_stem(file.stem)
    if file == PACKAGE / "__init__.py":
        return PYTHON_REFERENCE

    page = Path("files", f"{name}.md")
    if file.is_dir():
        children = (x for x in sorted(file.iterdir()) if x.name != "__pycache__")
        body = "".join(f"- [`{x.name}`](/{page_for(x, site)})\n" for x in children)
    else:
        body = f"`````{LANGUAGES.get(file.suffix, 'text')}\n{file.read_text()}`````\n"
    write(site, page, f"---\norphan: true\nno-search: true\n---\n# `{name}`\n\n{body}")
    return page


def with_links_to_pages(file: Path, site: Path) -> str:
    text = file.read_text()

    def relinked(match: re.Match[str]) -> str:
        if not match[1]:
            return match[0]
        target = (file.parent / match[1]).resolve()
        if not (target.exists() and target.is_relative_to(ROOT)):
            complain(file, text.count("\n", 0, match.start()) + 1, f"broken link: {match[1]}")
            return match[0]
        return os.path.relpath(page_for(target, site), page_for(file, site).parent)

    return CODE_OR_LINK.sub(relinked, text)


def navigation(readme: str) -> str:
    """A group for each table under "Manual", named by its first heading, with its first column."""
    trees = ""
    for table in re.findall(r"(?:^\|.*\n)+", readme.partition("\n## Manual\n")[2], re.M):
        caption, _, *cells = (row.split("|")[1].strip() for row in table.splitlines())
        links = re.findall(r"\[(.*?)\]\((.*?)\)", " ".join(cells))
        entries = "".join(f"{title} <{page}>\n" for title, page in links)
        trees += f"\n```{{toctree}}\n:hidden:\n:caption: {caption}\n\n{entries}```\n"
    return trees


def copy_pages(app: Any) -> None:
    site = Path(app.srcdir)
    readme = with_links_to_pages(README, site)
    write(site, page_for(README, site), readme + navigation(readme))
    for file in sorted((ROOT / "docs").rglob("*.md")):
        write(site, page_for(file, site), with_links_to_pages(file, site))
    for file in (ROOT / "docs").rglob("*"):
        if file.suffix in (".svg", ".png"):
            copy = site / page_for(file, site)
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(file.read_bytes())


def link_public_names(app: Any, document: Any) -> None:
    """Makes a public name in backticks a link to its place in the reference."""
    for literal in list(document.findall(nodes.literal)):
        name = re.match(r"(?:nest_|NEST_|nestrt\.)\w+(\.\w+)?(?=\(|$)", literal.astext())
        if name and isinstance(literal.parent, nodes.paragraph):
            domain, role = ("py", "obj") if name[0].startswith("nestrt.") else ("c", "identifier")
            link = pending_xref("", refdomain=domain, reftype=role, reftarget=name[0])
            literal.parent.replace(literal, link)
            link.append(literal)


def setup(app: Any) -> None:
    app.connect("builder-inited", copy_pages)
    app.connect("doctree-read", link_public_names)
