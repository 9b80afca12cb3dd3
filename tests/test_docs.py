"""The manual's examples run, its links lead somewhere, and it names every flag."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from typer.main import get_command
from typer.testing import CliRunner

import whatwins
from tools import write_reference
from whatwins.cli.app import make_app

ROOT = Path(__file__).parents[1]
PATTERNS = ("README.md", "CHANGELOG.md", "CONTRIBUTING.md", "benchmarks/README.md", "docs/**/*.md")
PAGES = {
    path.relative_to(ROOT).as_posix(): path for pattern in PATTERNS for path in sorted(ROOT.glob(pattern))
}
COMMANDS = get_command(make_app()).commands


def blocks(page, *languages):
    found = re.findall(r"^```(\w*)\n(.*?)^```", PAGES[page].read_text(encoding="utf-8"), re.M | re.S)
    return [(language, text) for language, text in found if language in languages]


def links(page):
    found = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", PAGES[page].read_text(encoding="utf-8"))
    return [((PAGES[page].parent / (name or PAGES[page].name)).resolve(), anchor) for name, anchor in found]


def anchors(path):
    headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def commands(block):
    return [
        words
        for line in block.replace("\\\n", " ").splitlines()
        if (words := shlex.split(line, comments=True))
    ]


@pytest.fixture(scope="module")
def games(tmp_path_factory):
    path = tmp_path_factory.mktemp("docs") / "games.pgn"
    whatwins.simulate(path, games=1200, players=4, shape="histories")
    return path


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "sh", "python")])
@pytest.mark.usefixtures("few_draws")
def test_the_examples_run(page, games, tmp_path, monkeypatch):
    shutil.copy(games, tmp_path)
    monkeypatch.chdir(tmp_path)
    names = {"whatwins": whatwins}
    for language, text in blocks(page, "sh", "python"):
        if language == "python":
            exec(text, names)
            continue
        for program, *words in commands(text):
            assert program == "whatwins"
            done = CliRunner().invoke(make_app(), words, catch_exceptions=False)
            assert done.exit_code == 0, done.output


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere_and_commands_that_need_a_network_use_real_flags(page):
    for target, anchor in links(page):
        assert target.exists(), target
        assert not anchor or anchor in anchors(target), f"{target.name}#{anchor}"
    for _, text in blocks(page, "console"):
        for program, *words in commands(text):
            if program == "whatwins" and words[0] in COMMANDS:
                flags = {flag for parameter in COMMANDS[words[0]].params for flag in parameter.opts}
                assert {word for word in words if word.startswith("--")} <= flags


def test_the_readme_links_to_every_page():
    linked = {target for target, _ in links("README.md")}
    assert [page for page, path in PAGES.items() if path.resolve() not in linked] == ["README.md"]


def test_the_reference_and_the_type_stub_follow_the_options():
    for path, text in write_reference.generated().items():
        assert path.read_text(encoding="utf-8") == text, "run make reference"


def flags_in_tables(page):
    first_cells = re.findall(r"^\| (`-.*?) \|", PAGES[page].read_text(encoding="utf-8"), re.M)
    return set(re.findall(r"--[a-z-]+", " ".join(first_cells)))


@pytest.mark.parametrize("command", COMMANDS)
def test_every_flag_has_a_row_in_the_manual(command):
    documented = flags_in_tables("docs/reference.md")
    if command == "simulate":
        documented |= flags_in_tables("docs/simulation.md")
    flags = {flag for one in COMMANDS[command].params for flag in one.opts}
    assert {flag for flag in flags if flag.startswith("--")} <= documented
