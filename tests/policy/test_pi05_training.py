import numpy as np
import pytest
import safetensors.torch
import torch
import transformers

from benchmarks.pi05_models import save_tiny_base
from fpl_bringup.cli.main import app
from fpl_core.cell.robot import load_robot
from fpl_core.errors import UserError
from fpl_learn.training import Run
from fpl_policy import steering_check
from fpl_policy.loading import load_policy, policy_card
from fpl_policy.pi05 import objective, train
from fpl_policy.pi05.recipe import PI05_SCHEDULE, Recipe
from fpl_policy.pi05.train import FineTuning, in_pieces
from fpl_robot.control import check_policy
from tests.learn.launch import torchrun
from tests.policy.pi05_support import DROID_STATISTICS, SEEN, add_two_ways, small_model

SHORT = PI05_SCHEDULE.changed(steps=4, batch_size=4, learning_rate=1e-3)


@pytest.fixture(autouse=True)
def brief_steering_check(monkeypatch):
    monkeypatch.setattr(steering_check, "MOMENTS", 3)


def tune(project, name, scores, schedule=SHORT, **recipe):
    return FineTuning(project, project.episodes.infos(), Recipe(**recipe), schedule).run(name, scores)


def weights(project, name):
    return safetensors.torch.load_file(project.models.folder / name / "model.safetensors")


def test_the_prompt_alone_chooses_the_behaviour_and_the_check_says_which_axis_does(project, tmp_path):
    scores, base = add_two_ways(project, simulated=False), save_tiny_base(tmp_path / "tiny", 0, width=32)
    schedule = SHORT.changed(steps=200, batch_size=16, learning_rate=5e-3, ema_decay=0.9)
    card = tune(project, "p", scores, schedule, base=str(base), augment=False, checkpointing=False)
    policy = load_policy(project, "p")
    policy.reset(0)

    assert policy.act(SEEN, {"speed": 1.0})[:4].mean() > 0.2
    assert policy.act(SEEN, {"speed": -1.0})[:4].mean() < -0.2
    assert card.steering["speed"].ratio > 2 > 1 > card.steering["care"].ratio
    assert card.model.from_scratch
    with pytest.raises(UserError, match="Not arming"):
        check_policy(load_robot("droid"), card.cameras, card.action_space, policy.spec.simulated)


@pytest.mark.parametrize(
    ("tuning", "changed"),
    [
        ("full", {"vision_tower", "language_model.layers.0.mlp", "dit.layers.0.mlp", "dit.norm"}),
        ("lora", {"vision_tower", "language_model.layers.0.mlp", "dit.layers.0.mlp"}),
        ("expert", {"dit.layers.0.mlp", "dit.norm"}),
    ],
)
def test_each_mode_trains_its_own_weights_and_saves_a_stock_checkpoint(project, base, tuning, changed):
    card = tune(project, "p", add_two_ways(project, simulated=False), base=str(base), tuning=tuning)
    before = small_model().state_dict()
    after = transformers.PI05ForConditionalGeneration.from_pretrained(project.models.folder / "p").state_dict()
    moved = [name for name in before if not torch.equal(before[name], after[name])]
    parts = ("vision_tower", "embed_tokens", "language_model.layers.0.mlp", "dit.layers.0.mlp", "dit.norm")

    assert weights(project, "p").keys() == before.keys()
    assert {part for part in parts if any(part in name for name in moved)} == changed
    assert (card.model.statistics, card.simulated) == (DROID_STATISTICS, False)
    assert load_policy(project, "p").act(SEEN, {"speed": 1.0}).shape == (16, 8)


def test_the_same_command_carries_on_after_a_stop(project, base, monkeypatch, capsys):
    scores = add_two_ways(project)
    tune(project, "whole", scores, base=str(base))
    draw, drawn = objective.Batches.draw, []

    def draw_until_stopped(*arguments, **options):
        drawn.append(None)
        if len(drawn) == 3:
            raise KeyboardInterrupt
        return draw(*arguments, **options)

    monkeypatch.setattr(objective.Batches, "draw", draw_until_stopped)
    monkeypatch.setattr(train, "Run", lambda folder, shard: Run(folder, save_every_s=0))
    with pytest.raises(KeyboardInterrupt):
        tune(project, "stopped", scores, base=str(base))
    tune(project, "resumed", scores, base=str(base))

    assert "Resuming at step 2" in capsys.readouterr().err
    torch.testing.assert_close(weights(project, "resumed"), weights(project, "whole"), atol=0, rtol=0)
    assert not list(project.cache.rglob("checkpoint.safetensors"))


def test_ddp_and_fsdp_learn_what_one_process_does(project, base):
    add_two_ways(project)
    torchrun("tests.policy.two_processes", project.root, base)
    tune(project, "alone", None, SHORT.changed(accumulate=2), base=str(base))
    alone, start = weights(project, "alone"), small_model().state_dict()

    def distance(other):
        return np.mean([(alone[name] - other[name]).abs().mean() for name in alone])

    assert project.models.names("policy") == ["ddp", "fsdp", "alone"]
    assert policy_card(project, "fsdp").training["batch_size"] == 2
    assert max(distance(weights(project, name)) for name in ("ddp", "fsdp")) < distance(start) / 50


def test_the_default_schedule_is_openpis():
    schedule = in_pieces(PI05_SCHEDULE.changed(accumulate=4))
    assert (schedule.steps, schedule.batch_size, schedule.warm_up_steps) == (30_000, 8, 1000)
    assert schedule.learning_rate * schedule.rate_factor(30_000) == pytest.approx(2.5e-6)
    with pytest.raises(UserError, match="5 equal pieces"):
        in_pieces(PI05_SCHEDULE.changed(accumulate=5))


def test_a_prompt_that_outgrows_the_limit_with_its_axes_stops_before_the_weights_load(project, base):
    scores = add_two_ways(project, task="a" + " a" * 150)
    (base / "model.safetensors").write_bytes(b"")
    with pytest.raises(UserError, match="at most 200 tokens"):
        tune(project, "p", scores, base=str(base))
    with pytest.raises(UserError, match="damaged"):
        tune(project, "p", None, base=str(base))


def test_real_episodes_default_to_pi05_which_asks_for_its_statistics(project):
    add_two_ways(project, simulated=False)
    with pytest.raises(UserError, match="lerobot/pi05_droid comes without statistics"):
        app(["policy", "train", "--project", str(project.root)], standalone_mode=False)
