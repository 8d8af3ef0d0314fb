"""Writes a page for each public header, and reports the names that have no comment."""

import re
from collections.abc import Iterator
from pathlib import Path
from textwrap import dedent, indent
from typing import Any

from headers import Declaration, Entry, Header
from pages import C_REFERENCE, HEADERS, complain, page_for, write

UMBRELLA = HEADERS / "nestrt.h"
MARKUP = re.compile(
    r"`(?P<code>[^`]+)`"
    r"|\b(?P<name>(nest|NEST)_\w+(\.\w+)?)"
    r"|\b(?P<page>docs/[\w/-]+)\.md"
    r"|[*_|`\\]"  # These mean something in reStructuredText, and nothing in a comment.
)


def undocumented(entry: Entry, introduction: str) -> Iterator[tuple[int, str]]:
    for declaration in entry.declarations:
        if declaration.name and not entry.comment:
            yield declaration.line, declaration.name
        above = ""
        for member in declaration.members:
            above = member.comment or above
            mention = rf"`{member.name}`" if member.kind == "c:member" else rf"\b{member.name}\b"
            if not member.comment and not re.search(
                mention, f"{introduction} {entry.comment} {above}"
            ):
                yield member.line, f"{declaration.name}.{member.name}".lstrip(".")


def inline(text: str) -> str:
    def marked_up(match: re.Match[str]) -> str:
        if match["page"]:
            return rf"\ :doc:`/{match['page']}`\ "
        code = match["code"] or match["name"]
        return rf"\ ``{code}``\ " if code else f"\\{match[0]}"

    return MARKUP.sub(marked_up, " ".join(text.split())).removeprefix("\\ ").removesuffix("\\ ")


def prose(comment: str) -> str:
    """A comment's paragraphs, lists and indented code, as reStructuredText."""
    blocks = []
    for paragraph in filter(None, comment.split("\n\n")):
        if paragraph.startswith("  "):
            blocks.append(f".. code-block:: c\n\n{indent(dedent(paragraph), '   ')}")
            continue
        lead, *items = re.split(r"(?:^|\n) - |\n(?=NEST_ERROR_\w+(?: or \w+)*:)", paragraph)
        blocks += [inline(lead), "\n".join(f"- {inline(item)}" for item in items)]
    return "".join(f"{block}\n\n" for block in blocks if block)


def directive(declaration: Declaration, body: str = "", options: str = "") -> str:
    members = "".join(directive(x, options=":no-contents-entry:\n") for x in declaration.members)
    if not declaration.name:
        return body + members
    body += prose(declaration.comment) + members
    return f".. {declaration.kind}:: {declaration.signature}\n" + indent(
        f"{options}\n{body}", "   "
    )


def heading(title: str, rule: str) -> str:
    return f"{title}\n{rule * len(title)}\n\n"


def rendered(entry: Entry) -> str:
    title = heading(inline(entry.title), "-") if entry.title else ""
    if not entry.declarations:
        return title + prose(entry.comment)
    *others, last = entry.declarations
    return "".join(map(directive, others)) + directive(last, prose(entry.comment))


def page_of(file: Path) -> str:
    header = Header(file)
    introduction, entries = header.introduction(), header.entries()
    for line, message in header.errors:
        complain(file, line, f"cannot be read: {message}")
    for entry in entries:
        for line, name in undocumented(entry, introduction):
            complain(file, line, f"undocumented: {name}")
    return heading(file.name, "=") + prose(introduction) + "".join(map(rendered, entries))


def write_pages(app: Any) -> None:
    site = Path(app.srcdir)
    files = sorted(HEADERS.glob("*.h"), key=lambda file: (file != UMBRELLA, file))
    contents = ""
    for file in files:
        write(site, page_for(file, site), page_of(file))
        summary = re.split(r"(?<=\.)\s", Header(file).introduction())[0]
        contents += f"   * - :doc:`{file.stem}`\n     - {inline(summary)}\n"
    write(
        site,
        C_REFERENCE,
        heading("C reference", "=")
        + "Each page is generated from a header in ``include/nestrt``. Begin with :doc:`nestrt`,\n"
        + "whose rules hold for all of them, or look a name up in the :ref:`genindex`.\n\n"
        + f".. list-table::\n\n{contents}\n.. toctree::\n   :hidden:\n\n"
        + "".join(f"   {file.stem}\n" for file in files),
    )


def setup(app: Any) -> None:
    app.connect("builder-inited", write_pages)
