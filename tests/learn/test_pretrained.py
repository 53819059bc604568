from benchmarks.tiny_models import save_tiny_vlm
from fpl_reward.vlm.loading import pretrained_vlm


def test_a_pretrained_model_runs_no_kernels_from_the_hub(tmp_path, monkeypatch):
    monkeypatch.delenv("USE_HUB_KERNELS", raising=False)
    settings = {"cameras": ["wrist"], "questions": ["speed"], "bf16": False}

    assert not pretrained_vlm(str(save_tiny_vlm("qwen3_vl", tmp_path)), None, settings).model.use_kernels
