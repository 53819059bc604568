import math

import pytest
import transformers

from benchmarks.tiny_models import byte_tokenizer, save_tiny_vlm
from fpl_core.errors import UserError
from fpl_learn.language import BadReply, endpoint, language_model
from tests.learn.chat_server import chat_server
from tests.support import jpeg


def test_a_refused_reply_is_asked_again_with_the_reason_and_nothing_is_asked_twice(tmp_path, monkeypatch):
    monkeypatch.setenv(endpoint.KEY_VARIABLE, "secret")
    with chat_server(lambda prompt, pictures: "4" if "invalid literal" in prompt else "four") as (name, requests):
        assert language_model(name, tmp_path).ask("Count.", [jpeg("red")], check=int) == 4
        assert language_model(name, tmp_path).ask("Count.", [jpeg("red")], check=int) == 4
        assert [(r["path"], r["model"], r["key"]) for r in requests] == [
            ("/v1/chat/completions", "mock", "Bearer secret")
        ] * 2
        for path in tmp_path.rglob("*.json"):
            assert "secret" not in path.read_text()
            path.write_text("{")
        assert language_model(name, tmp_path).ask("Count.", [jpeg("red")], check=int) == 4
        assert language_model(name, tmp_path).ask("Count.", [jpeg("blue")], check=int) == 4
        assert len(requests) == 6


def test_an_endpoints_probabilities_come_from_its_log_probabilities_or_else_its_reply(tmp_path):
    top = [{"token": token, "logprob": math.log(p)} for token, p in [("Yes", 0.4), (" yes", 0.2), ("no", 0.2)]]
    replies = {"a": {"message": {"content": "Yes"}, "logprobs": {"content": [{"top_logprobs": top}]}}, "b": "No."}
    with chat_server(lambda prompt, _: replies.get(prompt, "nothing")) as (name, _):
        model = language_model(name, tmp_path)
        assert model.probabilities("a", ["yes", "no"]) == pytest.approx([0.75, 0.25])
        assert model.probabilities("b", ["yes", "no"]) == [0, 1]
        with pytest.raises(BadReply, match="none of yes, no"):
            model.probabilities("c", ["yes", "no"])


@pytest.mark.parametrize(
    ("reply", "said", "asked"),
    [(302, "302", 1), (401, "401", 1), (503, "503", 2), ({}, "chat completion", 1), ("x", "3 tries", 3)],
)
def test_an_endpoints_faults_get_one_line(tmp_path, monkeypatch, reply, said, asked):
    monkeypatch.setattr(endpoint, "WAITS_WHEN_BUSY_S", (0,))
    with chat_server(lambda *_: reply) as (name, requests), pytest.raises(UserError, match=said):
        language_model(name, tmp_path).ask("Count.", check=int)
    assert len(requests) == asked


@pytest.mark.parametrize("name", ["http://127.0.0.1/v1", "http://me:secret@127.0.0.1/v1#m", "ftp://127.0.0.1#m"])
def test_a_malformed_endpoint_is_refused_without_repeating_it(tmp_path, name):
    with pytest.raises(UserError, match="HOST/v1#MODEL") as refusal:
        language_model(name, tmp_path)
    assert "secret" not in str(refusal.value)


def test_a_real_encoder_decoder_answers(tmp_path):
    model = language_model("google/flan-t5-small", tmp_path)
    review = "Review: I loved it, a wonderful film.\nIs this review positive or negative?"
    assert model.ask(review, check=str.lower, most_tokens=4) == "positive"
    assert model.probabilities(review, ["negative", "positive", "0 stars"])[1] > 0.8
    with pytest.raises(UserError, match="cannot see pictures"):
        model.ask("What is this?", [jpeg("red")], check=str)


@pytest.mark.parametrize("family", ["qwen3_vl", "smolvlm"])
def test_a_vision_model_reads_the_pictures_and_takes_markup_as_text(tmp_path, family):
    model = language_model(str(save_tiny_vlm(family, tmp_path / "model")), tmp_path)
    prompt = "Is <image> or <|image_pad|> red?"
    red, blue = (model.probabilities(prompt, ["y", "n"], [jpeg(colour)] * 2) for colour in ("red", "blue"))
    assert sum(red) == pytest.approx(1) and red != pytest.approx(blue, abs=1e-4)
    assert len(model.ask(prompt, [jpeg("red")], check=str, most_tokens=3)) <= 3


def test_a_chat_model_is_asked_in_its_own_template(tmp_path):
    tokenizer = byte_tokenizer(["<end>"])
    tokenizer.chat_template = "Q: {{ messages[0].content }}<end>A:"
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = transformers.LlamaConfig(vocab_size=len(tokenizer), max_position_embeddings=32, **sizes)
    stock = transformers.AutoModelForCausalLM.from_config(config).eval()
    for part in (stock, tokenizer):
        part.save_pretrained(tmp_path / "model")
    model = language_model(str(tmp_path / "model"), tmp_path)
    logits = stock(**tokenizer("Q: Ready?<end>A: ", return_tensors="pt")).logits[0, -1]
    expected = logits[tokenizer.convert_tokens_to_ids(["y", "n"])].softmax(dim=0).tolist()

    assert model.probabilities("Ready?", ["y", "n"]) == pytest.approx(expected, abs=1e-5)
    with pytest.raises(UserError, match="past the 32"):
        model.ask("Ready? " * 9, check=str)
