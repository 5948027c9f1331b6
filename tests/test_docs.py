"""The manual's examples print what it shows, its links lead somewhere, and its generated pages are current.

The language of a fenced block says what is done with it:

    sh       each `framescope` line is run. One that must end with status 1 says "exits with 1" in a comment
    python   is run, with the names of the page's earlier blocks
    output   is compared with what the last `sh` or `python` block printed on standard output
    toml     is saved for the commands that follow, if its first line names a file, as in "# gate.toml"
    others   are left alone, such as `console` for a command that needs the reader's own files
"""

import os
import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from framescope import __version__

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/**/*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
LINK = re.compile(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)")
DEPENDS_ON_THE_MACHINE = re.compile(
    r"[\d.,]+(?= frames a second)|(?<=^device: ).*|(?<=^ms a frame: ).*|(?<=^limited by: ).*", re.MULTILINE
)
END_OF_BLOCK = "\f"

# A page's commands share one process, because starting Python and OpenCL takes longer than most of them.
RUN_COMMAND = """
def run_command(arguments, status):
    import sys
    from framescope.cli import main

    sys.argv = arguments
    try:
        main()
    except SystemExit as leaving:
        assert leaving.code == status, f"{arguments} ended with status {leaving.code}"
"""


def text_of(page):
    return page.read_text(encoding="utf-8")


def prose_of(page):
    return BLOCK.sub("", text_of(page))


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def has_examples(page):
    return any(language in ("sh", "python", "output") for language, _ in BLOCK.findall(text_of(page)))


def commands_as_python(block):
    lines = [line for line in block.replace("\\\n", "").splitlines() if line.startswith("framescope ")]
    return "\n".join(f"run_command({shlex.split(line, True)!a}, {int('exits with 1' in line)})" for line in lines)


def masked(output):
    return DEPENDS_ON_THE_MACHINE.sub("…", output)


def anchors_of(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [page for page in PAGES if has_examples(page)], ids=name_of)
def test_examples_run_and_print_what_is_shown(page, tmp_path):
    examples, shown = [], {}
    for language, block in BLOCK.findall(text_of(page)):
        if language == "sh":
            examples.append(commands_as_python(block))
        elif language == "python":
            examples.append(block)
        elif language == "output":
            shown[len(examples) - 1] = block
        elif language == "toml" and (file := re.match(r"# (\S+\.toml)\n", block)):
            (tmp_path / file[1]).write_text(block, encoding="utf-8")

    program = RUN_COMMAND + f"\nprint(end={END_OF_BLOCK!r}, flush=True)\n".join(examples)
    environment = os.environ | {"PYTHONIOENCODING": "utf-8"}
    done = subprocess.run(
        [sys.executable, "-c", program], cwd=tmp_path, env=environment, capture_output=True, encoding="utf-8"
    )
    assert done.returncode == 0, done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    printed = done.stdout.split(END_OF_BLOCK)
    for number, output in shown.items():
        assert masked(printed[number]) == masked(output)


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    for file, anchor in LINK.findall(prose_of(page)):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors_of(target), f"{file}#{anchor}"


def test_the_readme_lists_every_page_and_every_picture_is_shown():
    def linked_from(pages):
        return {(page.parent / file).resolve() for page in pages for file, _ in LINK.findall(prose_of(page))}

    readme = ROOT / "README.md"
    assert {page.resolve() for page in PAGES if page != readme} - linked_from([readme]) == set()
    assert {picture.resolve() for picture in ROOT.glob("docs/images/*")} - linked_from(PAGES) == set()


def test_the_changelog_starts_with_this_version():
    assert re.findall(r"^## (\S+)", text_of(ROOT / "CHANGELOG.md"), re.MULTILINE)[0] == __version__


def test_generated_pages_are_current():
    for page, text in runpy.run_path(str(ROOT / "docs/generate.py"))["pages"]().items():
        assert text_of(page) == text, "run docs/generate.py"
