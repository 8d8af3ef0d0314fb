"""Reads the declarations of a public header with libclang, and gives each its comment.

docs/internals/contributing.md says which comment documents what.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from clang.cindex import CursorKind, Index, TokenKind, TranslationUnit

# CXTranslationUnit_SingleFileParse follows no #include, and enters every branch of an #if. So the
# CUDA and MPI declarations are found on a machine with neither.
OPTIONS = 0x400 | TranslationUnit.PARSE_DETAILED_PROCESSING_RECORD
MARKS = ("NESTI_API", "NESTI_INLINE", "NESTI_DEVICE_INLINE", "NESTI_LAUNCHING")
ARGUMENTS = ["-xc++", "-ferror-limit=0", "-fno-spell-checking", *(f"-D{x}=" for x in MARKS)]


@dataclass
class Declaration:
    kind: str  # A directive of Sphinx, such as c:function.
    name: str  # Empty for an anonymous enum.
    signature: str
    line: int
    comment: str = ""
    members: list["Declaration"] = field(default_factory=list)


@dataclass
class Entry:
    """What a header has between two blank lines: declarations that share a comment, or prose."""

    title: str = ""
    comment: str = ""
    declarations: list[Declaration] = field(default_factory=list)


def text_of(comment: str) -> str:
    inside = re.sub(r"^/\*(\*<?)? ?|\s*\*/$", "", comment)
    return re.sub(r"\n *\* ?", "\n", inside).strip()


class Header:
    def __init__(self, file: Path) -> None:
        self.source = file.read_bytes()
        unit = Index.create().parse(str(file), ARGUMENTS, options=OPTIONS)
        # Types from other files are unknown, which is harmless. Bad syntax could hide a name.
        self.errors = [
            (x.location.line, x.spelling)
            for x in unit.diagnostics
            if x.category_name == "Parse Issue" and x.severity >= x.Error
        ]
        whole = unit.get_extent(str(file), (0, len(self.source)))
        self.comments = [x for x in unit.get_tokens(extent=whole) if x.kind == TokenKind.COMMENT]
        self.cursors = [x for x in unit.cursor.get_children() if x.location.file]

    def introduction(self) -> str:
        return text_of(self.comments[0].spelling) if self.source.startswith(b"/*") else ""

    def entries(self) -> list[Entry]:
        declared = list(self._declarations(self.cursors, "c"))
        things = [(cursor.extent, x) for cursor, x in declared]
        things += [
            (x.extent, x.spelling)
            for x in self.comments
            if re.match(r"/\*\*|/\* ----", x.spelling)
            and not any(x.location in cursor.extent for cursor, _ in declared)
        ]
        entries, end = [Entry()], 0
        for extent, thing in sorted(things, key=lambda x: x[0].start.offset):
            if b"\n\n" in self.source[end : extent.start.offset]:
                entries.append(Entry())
            end = extent.end.offset
            if isinstance(thing, Declaration):
                # The branches of an #if may each define the name.
                if thing.name not in (x.name for x in entries[-1].declarations):
                    entries[-1].declarations.append(thing)
            elif thing.startswith("/**<"):
                entries[-1].comment += f" {text_of(thing)}"
            elif section := re.fullmatch(r"---- (.*?) ----(.*)", text_of(thing), re.S):
                entries += [Entry(section[1], section[2].strip()), Entry()]
            else:
                entries.append(Entry(comment=text_of(thing)))
        return entries

    def _text(self, start: int, end: int) -> str:
        return " ".join(self.source[start:end].decode().replace("\\\n", " ").split())

    def _declarations(self, cursors: list[Any], domain: str) -> Iterator[tuple[Any, Declaration]]:
        types = {
            x.spelling
            for x in cursors
            if x.kind.is_declaration() and x.is_definition() and x.kind != CursorKind.TYPEDEF_DECL
        }
        for cursor in cursors:
            name, line = cursor.spelling, cursor.location.line
            text = self._text(cursor.extent.start.offset, cursor.extent.end.offset)
            if cursor.kind == CursorKind.LINKAGE_SPEC:
                yield from self._declarations(list(cursor.get_children()), "cpp")
            elif re.fullmatch(r"nesti_\w+|NESTI_\w+|NESTRT_\w+_H", name):
                continue
            elif cursor.kind == CursorKind.MACRO_DEFINITION:
                signature = text[: text.index(")") + 1] if text.startswith(f"{name}(") else name
                yield cursor, Declaration("c:macro", name, signature, line, self._value(text, name))
            elif cursor.kind in (
                CursorKind.STRUCT_DECL,
                CursorKind.UNION_DECL,
                CursorKind.ENUM_DECL,
            ):
                if (
                    cursor.is_definition()
                ):  # Otherwise its typedef stands for it, or it is not ours.
                    name = name if name.isidentifier() else ""
                    members = self._members(cursor)
                    yield cursor, Declaration(f"c:{text.split()[0]}", name, name, line, "", members)
            elif cursor.kind == CursorKind.TYPEDEF_DECL:
                if name not in types:
                    signature = re.sub(rf"^typedef (struct {name} )?", "", text)
                    yield cursor, Declaration("c:type", name, signature, line)
            elif cursor.kind.is_declaration():
                kind = "var" if cursor.kind == CursorKind.VAR_DECL else "function"
                signature = re.sub(r"\b(NESTI_\w+|NEST_\w+_FN) ", "", text.partition(" {")[0])
                yield cursor, Declaration(f"{domain}:{kind}", name, signature, line)

    def _value(self, definition: str, name: str) -> str:
        """A constant's value, unless it is spelt in private words."""
        value = definition.removeprefix(name)
        return "" if re.search(r"^\(|^$|NESTI_|[{]", value) else f"Its value is `{value.strip()}`."

    def _members(self, parent: Any) -> list[Declaration]:
        kinds = {CursorKind.FIELD_DECL: "c:member", CursorKind.ENUM_CONSTANT_DECL: "c:enumerator"}
        cursors = [x for x in parent.walk_preorder() if x.kind in kinds]
        members: dict[int, Declaration] = {}
        for cursor in cursors:
            start, end = cursor.extent.start, cursor.extent.end
            # In `int x, y`, the extent of y holds x too.
            first = next(x for x in cursors if x.extent.start == start)
            signature = self._text(start.offset, end.offset)
            if first != cursor:
                signature = f"{self._text(start.offset, first.location.offset)} {cursor.spelling}"
            comments = (
                text_of(x.spelling)
                for x in self.comments
                if (x.spelling.startswith("/**<") and x.location.line == end.line)
                or (
                    x.spelling.startswith("/** ")
                    and x.extent.end.line == start.line - 1
                    and x.location in parent.extent
                )
            )
            members[cursor.location.offset] = Declaration(
                kinds[cursor.kind], cursor.spelling, signature, start.line, " ".join(comments)
            )
        return list(members.values())
