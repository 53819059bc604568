"""Every release must open a project of the first format. If this fails, change the code and not the fixture."""

import json
import shutil

import pytest

from fpl_bringup.rounds.records import Rounds
from fpl_core.pictures.images import decode_jpeg
from fpl_core.project import Project
from fpl_core.store.models import WEIGHTS_FILE, file_hash
from fpl_core.store.rewards import summary_of
from fpl_reward.demonstration.store import Demonstrations
from fpl_reward.progress.examples import newest_examples
from tests.data.making import run
from tests.fixtures.make_format_1 import behaviour
from tests.support import ROOT


@pytest.fixture
def old(tmp_path):
    return Project.open(shutil.copytree(ROOT / "tests/fixtures/format-1", tmp_path / "old"))


def test_settings_and_episodes_are_as_they_were_stored(old):
    episodes = [old.episodes.load(info.id) for info in old.episodes.infos()]

    assert old.profile("brisk") == {"speed": "p80"} and old.settings.objects == {"laptop": (0.55, 0.1, 0.02)}
    assert old.robot("sim").timeouts.camera == 3
    assert [(each.info.id, len(each)) for each in episodes] == [(f"e{number}", 16) for number in range(6)]
    assert {decode_jpeg(each.frames["wrist"][-1]).size for each in episodes} == {(32, 32)}


def test_an_edit_an_undo_and_a_vocabulary_decision_still_count(old):
    (typed,) = (j for j in old.judgements.all() if j.annotator == "editing script")
    (meant,) = (j for j in old.judgements.on_axes() if j.id == typed.id)

    assert len(old.judgements.all()) == 29
    assert (typed.axis, typed.winner, typed.revision) == ("slowness", "b", 1)
    assert (meant.axis, meant.winner) == ("speed", "a")


def test_demonstrations_examples_and_the_round_are_there(old):
    (result,) = Rounds(old).finished()
    (mask,) = Demonstrations(old).masks().values()

    assert [each.episode for each in Demonstrations(old).all()] == ["e0", "e1"]
    assert mask.kept == ("tool.x", "tool.y", "laptop.x", "laptop.y")
    assert {example.kind for example in newest_examples(old).examples} == {"success", "clipped"}
    assert (result.number, result.policy, result.episodes) == (1, "round-1-0000-policy", 6)
    assert Rounds(old).unfinished(1).tag == "round-1-0000"


def test_every_model_gives_the_scores_and_actions_that_it_gave(old):
    expected = json.loads((old.root / "expected.json").read_text())

    assert behaviour(old) == {name: pytest.approx(values, abs=2e-3) for name, values in expected.items()}
    assert len(expected) == 6
    for folder in old.models.folder.iterdir():
        assert summary_of(old.models, folder.name).sha256 == file_hash(folder / WEIGHTS_FILE)


def test_its_pretraining_can_be_built_on(old):
    (kept,) = old.models.names("pretraining")
    card = run("policy", "train", "--model", "fb", "--steps", 0, "--axis", "speed", "--json", "--project", old.root)

    assert card["model"]["pretraining"] == kept
