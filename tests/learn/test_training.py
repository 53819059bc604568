import numpy as np
import pytest
import safetensors.torch
import torch
from hypothesis import given
from hypothesis import strategies as st
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from fpl_core.errors import UserError
from fpl_learn.checkpoints import CHECKPOINT_FILE
from fpl_learn.lora import add_lora, merge_lora
from fpl_learn.training import fit
from tests.learn.launch import torchrun
from tests.learn.toy import SCHEDULE, Toy, draw, fitted


def test_an_interrupted_run_resumes_to_the_same_bits_and_logs_each_step_once(tmp_path):
    weights, losses = fitted()
    with pytest.raises(InterruptedError):
        fitted(toy=Toy(fail_after=22), folder=tmp_path, save_every_s=0)
    resumed_weights, resumed_losses = fitted(toy=Toy(fail_after=28), folder=tmp_path)

    assert losses[-1] < 0.5 * losses[0]
    assert torch.equal(resumed_weights, weights) and resumed_losses == losses
    logged = EventAccumulator(str(tmp_path)).Reload().Scalars("loss")
    assert [point.value for point in logged] == pytest.approx(losses)


def test_a_checkpoint_that_is_damaged_or_of_another_run_is_refused(tmp_path):
    fitted(folder=tmp_path, save_every_s=0)
    with pytest.raises(UserError, match="other settings"):
        fitted(SCHEDULE.changed(learning_rate=0.5), folder=tmp_path)
    (tmp_path / CHECKPOINT_FILE).write_bytes(b"half a file")
    with pytest.raises(UserError, match="Delete it"):
        fitted(folder=tmp_path)


def test_two_processes_match_one(tmp_path):
    torchrun("tests.learn.toy", tmp_path)
    results = safetensors.torch.load_file(tmp_path / "results.safetensors")

    assert set(results) == {"ddp", "fsdp", "resumed fsdp"}
    for weights in results.values():
        torch.testing.assert_close(weights, fitted()[0], atol=1e-5, rtol=0)


def test_accumulating_equals_one_large_batch():
    drawn, small, large = [], Toy(dropout=0), Toy(dropout=0)
    fit(small, lambda rng: drawn.append(draw(rng)) or drawn[-1], SCHEDULE, "")
    joined = iter(torch.cat(drawn).split(32))
    fit(large, lambda rng: next(joined), SCHEDULE.changed(accumulate=1), "")
    torch.testing.assert_close(small.state_dict(), large.state_dict())


def test_prefetching_changes_nothing():
    weights, losses = fitted(prefetch=3)
    assert torch.equal(weights, fitted()[0]) and 0 < losses.waiting_share < 1


def test_bf16_follows_float32_loosely():
    exact, rounded = fitted()[1], fitted(SCHEDULE.changed(bf16=True))[1]
    assert rounded != exact and rounded == pytest.approx(exact, rel=0.1)


def test_the_moving_average_weighs_each_step_by_its_age():
    plain = SCHEDULE.changed(ema_decay=0, final_rate_share=1, warm_up_steps=0)
    path = torch.stack([fitted(plain.changed(steps=steps))[0] for steps in (1, 2, 3)])
    shares = torch.tensor([1, 2, 4]) / 7
    torch.testing.assert_close(fitted(plain.changed(steps=3, ema_decay=0.5))[0], shares @ path)


@given(st.integers(2, 300), st.integers(0, 50), st.floats(0, 1))
def test_after_the_warm_up_the_rate_falls_and_keeps_its_floor(steps, warm_up, floor):
    schedule = SCHEDULE.changed(steps=steps + warm_up, warm_up_steps=warm_up, final_rate_share=floor)
    rates = np.array([schedule.rate_factor(step) for step in range(warm_up, schedule.steps + 1)])
    assert (np.diff(rates) <= 1e-12).all() and rates[0] <= 1 and rates[-1] == pytest.approx(floor)


def test_lora_trains_only_adapters_and_merges_to_the_same_function():
    toy, batch = Toy(), draw(np.random.default_rng(0))
    before = {name: weight.clone() for name, weight in toy.state_dict().items()}
    add_lora(toy, rank=2, layers=["head"])
    losses = fit(toy, draw, SCHEDULE, "")
    adapted = toy(batch)
    merge_lora(toy)

    assert losses[-1] < 0.5 * losses[0]
    torch.testing.assert_close(toy(batch), adapted)
    assert [name for name, weight in toy.state_dict().items() if not weight.equal(before[name])] == ["head.weight"]
