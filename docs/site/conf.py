"""Sphinx's settings. Its source folder starts empty, and the modules beside this file fill it."""

import sys
from pathlib import Path

sys.path[:0] = [str(Path(__file__).parent), str(Path(__file__).parents[2] / "runtime" / "python")]

project = html_title = "nestrt"
extensions = ["myst_parser", "sphinx.ext.autodoc", "pages", "c_reference", "python_reference"]

myst_heading_anchors = 6  # The anchors that GitHub gives to headings.
default_role = "literal"  # Backticks in a docstring mean what they do in Markdown.
highlight_language = "none"
suppress_warnings = ["misc.highlighting_failure"]  # A comment's code need not be valid C.
smartquotes = False  # It would turn the hyphens of --option into a dash.
maximum_signature_line_length = 88
toc_object_entries_show_parents = "hide"
add_function_parentheses = False

autodoc_mock_imports = ["nestrt._native"]  # So the manual builds without a compiler.
autodoc_member_order = "bysource"
autodoc_inherit_docstrings = False
autodoc_preserve_defaults = True
# Shown by these names, since what they stand for fills several lines.
autodoc_type_aliases = {name: name for name in ("Array", "DTypeLike", "NDArray")}

html_theme = "furo"
html_copy_source = html_show_copyright = False
html_static_path = ["style.css"]
html_css_files = ["style.css"]
