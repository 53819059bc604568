"""What the manual names exists, and what exists is in the references."""

import re
import shlex

import pytest
import typer

from fpl_bringup.running.graph import ARGUMENTS
from fpl_core import names
from fpl_core.episode import EpisodeInfo
from fpl_core.judgement import Judgement
from fpl_core.project import Project, Settings
from fpl_policy.card import PolicyCard
from fpl_reward.card import RewardCard
from tests.manual.pages import PAGES, blocks, lines_of, text_of
from tests.manual.reference import FPL, PAGE, reference
from tests.support import ROOT

every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def resolved(words):
    """The command that `words` name, and its arguments."""
    command = FPL
    while words and hasattr(command, "commands"):
        _, command, words = command.resolve_command(typer.Context(command), list(words))
    return command, words


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


@every_page
def test_every_command_line_parses(page):
    for line in lines_of(page.name):
        if found := re.search(r"(?:^|--no-python )fpl (.*)|fpl_bringup.cli.main (.*)", shlex.join(line.words)):
            command, arguments = resolved(shlex.split(found[1] or found[2]))
            assert not hasattr(command, "commands"), line.text
            command.make_context("fpl", arguments)
        elif line.text.startswith("ros2 launch fpl_bringup"):
            known = {argument.name for argument in ARGUMENTS[line.words[3].removesuffix(".launch.py")]}
            assert {word.partition(":=")[0] for word in line.words[4:]} <= known, line.text


@every_page
def test_commands_in_the_text_exist_with_their_options(page):
    for mention in re.findall(r"`fpl ([a-z][^`]*)`", prose(page)):
        command, arguments = resolved(mention.removesuffix("...").split())
        known = {option for each in command.params for option in (*each.opts, *each.secondary_opts)}
        assert {word for word in arguments if word.startswith("--")} <= known | {"--help"}, mention


@every_page
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", prose(target), re.MULTILINE)
            assert anchor in {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"{page.relative_to(ROOT)})" not in text_of("README.md")] == []


def test_every_example_of_settings_opens(project):
    examples = [block for page in PAGES for block in blocks(page.name, "yaml")]
    for example in examples:
        (project.root / "fpl.yaml").write_text(example)
        assert Project.open(project.root).settings != Settings()
    assert examples


def test_the_command_reference_is_current():
    assert PAGE.read_text() == reference(), "Run `make reference`."


def test_the_ros_reference_has_every_name_type_and_launch_argument():
    own = [value for key, value in vars(names).items() if key.isupper() and value.startswith("fpl")]
    types = [path.stem for path in (ROOT / "src" / "fpl_msgs").glob("*/*.*")]
    arguments = [argument.name for each in ARGUMENTS.values() for argument in each]
    page = text_of("ros.md")
    assert [name for name in (*own, *types, *arguments) if f"`{name}`" not in page] == []


@pytest.mark.parametrize("kind", [Settings, EpisodeInfo, Judgement, RewardCard, PolicyCard])
def test_the_format_reference_has_every_key(kind):
    assert [key for key in kind.model_fields if f"`{key}`" not in text_of("formats.md")] == []
