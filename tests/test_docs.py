"""The docs' examples run, and their links lead somewhere."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = sorted([ROOT / "README.md", *ROOT.glob("docs/**/*.md")])
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
LINK = r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)"
FILE_NAME = re.compile(r"[*#] ([\w./-]+\.\w+)\n")


def each_page_with(pattern):
    pages = [page for page in PAGES if re.search(pattern, page.read_text(encoding="utf-8"), re.M)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: str(page.relative_to(ROOT)))


@each_page_with("^```(sh|python)$")
def test_examples_run(page, tmp_path):
    """Shell blocks run in turn; a page's Python blocks then run as one script."""
    tools = tmp_path / ".bin"
    tools.mkdir()
    for name, arguments in (("python", ""), ("caffeine-spice", "-m pipeline")):
        (tools / name).write_text(f'#!/bin/sh\nexec "{sys.executable}" {arguments} "$@"\n')
        (tools / name).chmod(0o755)
    environment = {**os.environ, "PATH": f"{tools}:{os.environ['PATH']}", "PYTHONPATH": str(ROOT)}

    def run(*command):
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, f"{command[-1]}\n{done.stderr}"

    script = ""
    for language, text in BLOCK.findall(page.read_text(encoding="utf-8")):
        if language == "sh":
            run("bash", "-eo", "pipefail", "-c", text)
        elif language == "python":
            script += text
        elif named := FILE_NAME.match(text):
            path = tmp_path / named[1]
            path.parent.mkdir(exist_ok=True)
            path.write_text(text, encoding="utf-8")
    if script:
        run(sys.executable, "-c", script)


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", BLOCK.sub("", page.read_text(encoding="utf-8")))
    return {re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings}


@each_page_with(LINK)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(LINK, BLOCK.sub("", page.read_text(encoding="utf-8"))):
        target = page.parent / (name or page.name)
        assert target.exists() and (not anchor or anchor in anchors(target)), f"{name}#{anchor}"
