"""MkDocs hooks, which let pages that are written for a checkout work as a site too."""

import re
from pathlib import Path

from mkdocs.structure.files import File

ROOT = Path(__file__).resolve().parent.parent


def on_files(files, config):
    """The examples lie outside docs/, so the site gets a copy."""
    for path in [*ROOT.glob("examples/*.py"), *ROOT.glob("examples/data/*")]:
        place = path.relative_to(ROOT).as_posix()
        files.append(File.generated(config, place, abs_src_path=str(path)))
    return files


def on_page_markdown(markdown, **_):
    markdown = re.sub(r"(\]\((?:\.\./)*)\.\./examples/", r"\1examples/", markdown)
    # GitHub needs a bar escaped in a table's code, where MkDocs would show the backslash.
    return re.sub(r"(?m)^\|.*", lambda row: re.sub(r"`[^`]*`", _unescaped, row[0]), markdown)


def _unescaped(code):
    return code[0].replace("\\|", "|")
