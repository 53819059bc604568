"""Wordings, masks and clarifying."""

import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fpl_core.errors import UserError
from fpl_core.project import Project
from fpl_reward.demonstration.masks import keyword_mask, typed_mask
from fpl_reward.demonstration.state import ROTATION, Layout
from fpl_reward.demonstration.store import Demonstrations
from fpl_reward.demonstration.wording import sentences, spelled
from tests.data.making import run
from tests.demonstration.showing import AWAY, CLOSE, show
from tests.learn.chat_server import chat_server
from tests.support import make_episode

LAYOUT = Layout(points=("coffee_mug", "laptop"), surfaces=("table",), tool_length=0)
AROUND = ["tool.x", "tool.y", "laptop.x", "laptop.y"]


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("Avoid my laptop!", AWAY),
        ("Please don\u2019t go near the laptop.", AWAY),
        ("keep the cup well clear of the laptop", AWAY),
        ("keep your distance from the laptop", AWAY),
        ("never get too close to the laptop", AWAY),
        ("do not avoid the laptop", CLOSE),
        ("stay near the table surface", "stay close to the table"),
        ("avoid the laptop and the vase", f"{AWAY}. stay away from the vase"),
        ("stay low and hold the cup level", "keep the cup upright. stay low"),
        ("approach the laptop , please", CLOSE),
        ("keep it high", "stay high"),
        ("Keep the cup upside-down", "keep the cup upside down"),
        ("stay 0.3 m above the table", "stay 0.3 m above the table"),
        ("avoid spilling", "avoid spilling"),
        ("never point the knife at the human", "do not point the knife at the human"),
    ],
)
def test_wordings_of_one_preference_get_one_spelling(typed, meant):
    assert spelled(sentences(typed)) == meant


WORDS = "stay keep away from close to the laptop cup upright not do never avoid and low it near . , please"


@given(st.lists(st.sampled_from(WORDS.split()), min_size=1, max_size=8).map(" ".join))
def test_the_stored_spelling_means_what_was_typed(text):
    try:
        read = sentences(text)
    except UserError:
        return
    assert set(sentences(spelled(read))) == set(read)


def test_an_instruction_that_contradicts_itself_is_refused():
    with pytest.raises(UserError, match="opposite"):
        sentences(f"{AWAY}. {CLOSE}")


@pytest.mark.parametrize(
    ("instruction", "kept"),
    [
        (AWAY, AROUND),
        ("stay close to the table and keep the cup upside down", ["tool.z", *ROTATION[6:], "table.z"]),
        ("stay above the coffee mug", [f"{name}.{axis}" for name in ("tool", "coffee_mug") for axis in "xyz"]),
    ],
)
def test_keywords_keep_what_a_sentence_is_about(instruction, kept):
    assert list(keyword_mask(instruction, LAYOUT)) == kept


def test_a_typed_mask_may_name_groups():
    assert typed_mask("Table, tool.r", LAYOUT) == (*ROTATION, "table.z")


@pytest.fixture
def shown(project):
    (project.root / "fpl.yaml").write_text("objects: {table: 0, human: [0.9, 0.5, 0.3]}")
    for seed in range(3):
        project.episodes.add(show(f"take{seed}", seed, laptop=[0.5, 0, 0]))
    return Project.open(project.root)


def add(project, instruction, *options, episodes=("take0", "take1", "take2")):
    where = "--at", "laptop=0.5,0,0", "--project", project.root
    return run("demonstrations", "add", instruction, *episodes, *where, *options, "--json")


@pytest.mark.parametrize("vague", ["Stay away.", "the laptop"])
def test_a_vague_instruction_is_clarified_from_the_motion(shown, vague):
    assert add(shown, vague, "--yes")["instruction"] == AWAY
    assert {each.typed for each in Demonstrations(shown).all()} == {vague}


def test_the_same_words_mean_the_opposite_after_the_opposite_motion(shown):
    for seed in range(3):
        shown.episodes.add(show(f"near{seed}", seed, laptop=[0.75, 0, 0], sign=-1))
    assert (
        add(shown, "the laptop", "--at", "laptop=0.75,0,0", "--yes", episodes=["near0", "near1", "near2"])[
            "instruction"
        ]
        == CLOSE
    )


def test_a_vague_instruction_that_the_motion_contradicts_is_refused(project):
    project.episodes.add(show("take0", 0, laptop=[0.5, 0, 0]))
    with pytest.raises(UserError, match='do not show "stay close"'):
        add(project, "stay close", "--yes", episodes=["take0"])


def test_the_user_may_replace_the_proposed_sentence_and_mask(shown, monkeypatch, capsys):
    monkeypatch.setattr("sys.stdin", io.StringIO("avoid the human\ntool.x tool.y human\n"))
    stored = add(shown, "stay away")
    assert "depends on: tool.x tool.y human.x human.y\n" in capsys.readouterr().err
    assert (stored["instruction"], stored["source"]) == ("stay away from the human", "typed")
    assert stored["kept"][-1] == "human.z"


def test_a_language_model_proposes_the_mask_and_is_asked_only_once(shown):
    with chat_server(lambda prompt, _: "Yes." if "mention the laptop" in prompt else "No.") as (name, requests):
        stored = add(shown, "mind the computer", "--language-model", name, "--yes")
        asked = len(requests)
        add(shown, "mind the computer", "--language-model", name, "--yes")
    assert (stored["kept"], stored["source"], len(requests)) == (AROUND, name, asked)


def test_masks_and_demonstrations_can_be_changed_and_an_edited_mask_stays(shown):
    here = "--project", shown.root
    add(shown, AWAY, "--yes")
    run("demonstrations", "mask", "avoid the laptop", "--mask", "tool.x,tool.y,tool.z,laptop", *here)
    add(shown, AWAY, episodes=["take0"])
    run("demonstrations", "remove", "take1", *here)
    (listed,) = run("demonstrations", "list", "--json", *here)
    assert (listed["episodes"], len(listed["kept"])) == (["take0", "take2"], 6)
    assert "take0 take2" in run("demonstrations", "list", *here)


@pytest.mark.parametrize(
    ("instruction", "options", "message"),
    [
        (AWAY, [], "Nobody confirmed"),
        ("avoid the vase", ["--yes"], "where the vase is.*Known objects: human, laptop, table"),
        ("be graceful", ["--yes"], "Give --mask"),
        (AWAY, ["--mask", "tool.x,laptp.x"], 'Did you mean "laptop.x"'),
        (AWAY, ["--mask", "laptop"], "all paths cost the same"),
        (AWAY, ["--at", "laptop=500,0,0"], "Give metres"),
        (AWAY, ["--at", "laptop=1,2"], "x, y and z"),
        (AWAY, ["--at", "tool=1,2,3"], "robot's own"),
        (AWAY, ["still"], "no motion"),
        (AWAY, ["absent"], "no episode"),
        ("...", [], "no words"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_stored(shown, monkeypatch, instruction, options, message):
    monkeypatch.setattr("sys.stdin", io.StringIO())
    shown.episodes.add(make_episode("still", cameras=()).take(np.array([0])))
    with pytest.raises(UserError, match=message):
        add(shown, instruction, *options)
    assert not (shown.root / "demonstrations").exists()
