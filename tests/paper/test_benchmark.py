from dataclasses import replace

import pytest

from benchmarks.paper import baselines, figures, ours, protocol, rewards, trainer
from benchmarks.paper.runs import Round, Runs


def test_throughput_is_as_published_and_a_finished_run_is_not_repeated(tmp_path):
    runs = Runs(tmp_path)
    first, last = (Round(pairs=5, labels=10, steps={"square": steps}) for steps in ([None], [200, 300, None, None]))
    runs.ensure("square", "ours", 0, lambda: [first, last])
    runs.ensure("square", "ours", 0, lambda: pytest.fail("it ran again"))
    runs.ensure("square", "ours", 7, lambda: [first, first])
    keys = figures.keys(runs.of([0]))

    assert (keys["square_success"], keys["square_throughput"]) == (0.5, pytest.approx(0.5 * 300 / 250))
    assert keys["rearrangement_success"] is None
    assert figures.table(runs.of([0]))["square"]["ours_offline"]["success"] == 0


def test_every_method_keeps_to_its_budget_of_labels(monkeypatch):
    monkeypatch.setattr(trainer, "SCHEDULE", trainer.SCHEDULE.changed(steps=2))
    monkeypatch.setattr(baselines, "VALUE_SCHEDULE", baselines.VALUE_SCHEDULE.changed(steps=2))
    for module, name in ((protocol, "ROLLOUTS"), (ours, "PRACTICE_ROLLOUTS"), (baselines, "FILTERED_ROLLOUTS")):
        monkeypatch.setattr(module, name, 1)
    monkeypatch.setattr(rewards, "STEPS", 2)
    bench = protocol.Bench(replace(protocol.PROTOCOLS["square"], demonstrations=6, pairs=10, matched_pairs=20), 0)
    used = {name: [(r.pairs, r.labels) for r in method(bench)] for name, method in baselines.BASELINES.items()}

    assert [(each.pairs, each.labels) for each in ours.rounds(bench, 10)] == [(6, 12), (10, 20)]
    assert (used["published"], used["single"], used["matched"]) == ([(10, 20)], [(10, 10)], [(20, 20)])
