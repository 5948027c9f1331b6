"""The manual's examples print what it shows, its links lead somewhere, and its generated pages are current.

docs/contributing.md says what is done with each kind of fenced block.
"""

import os
import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import typer

from framescope import __version__
from framescope.cli import build_app

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/**/*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
LINK = re.compile(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)")
FRAME_RATE = re.compile(r" at [\d.,]+ frames a second")
DEVICE_AND_TIMES = re.compile(r"^device: .*\n(decoder: .*\n)?ms a frame: .*\nlimited by: .*", re.MULTILINE)
SOURCE_PATH = re.compile(r"`((?:[\w.-]+/)+(?:[\w-]+\.(?:py|cl|h|sh|toml))?|\w+\.(?:py|cl|h))`")
COMMAND_LINE = re.compile(r"(?:^|\| )framescope +(\w+)(.*)", re.MULTILINE)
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
    """Without what depends on the machine."""
    return DEVICE_AND_TIMES.sub("…", FRAME_RATE.sub("", output))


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


def test_examples_that_are_not_run_use_commands_and_options_that_exist():
    commands = typer.main.get_command(build_app()).commands
    blocks = [block for page in PAGES for language, block in BLOCK.findall(text_of(page)) if language == "console"]
    lines = COMMAND_LINE.findall("".join(blocks))
    assert lines
    for name, arguments in lines:
        known = {option for each in commands[name].params for option in (*each.opts, *each.secondary_opts)}
        assert set(re.findall(r" (--?[a-z][a-z-]*)", arguments)) <= known, name + arguments


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    for file, anchor in LINK.findall(prose_of(page)):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors_of(target), f"{file}#{anchor}"


@pytest.mark.parametrize("name", ["architecture", "contributing", "format"])
def test_the_source_files_that_a_page_names_exist(name):
    folders = [ROOT, ROOT / "kernels/cpu", ROOT / "app/framescope", ROOT / "app/framescope/gui"]
    paths = SOURCE_PATH.findall(prose_of(ROOT / f"docs/{name}.md"))
    assert paths
    assert [path for path in paths if not any((folder / path).exists() for folder in folders)] == []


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
