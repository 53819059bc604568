"""The words that a vision-language model is asked with. A tuned model needs exactly those that it was tuned on."""

import re
from pathlib import Path

from fpl_core.errors import UserError
from fpl_core.typed_files import read_text

TASK = "{task}"
BUILT_IN = "builtin"
MAX_PROMPT_BYTES, MAX_CARD_BYTES = 16 * 1024, 1024 * 1024
SCALE = """1 = nothing that matters to the task has changed
2 = the robot has barely begun
3 = well under way, but something important is wrong or missing
4 = almost done, with one small thing left
5 = done exactly as asked"""
BUILT_IN_PROMPT = f"""How much of its task has the robot done by the last frame?
{SCALE}
Reply with ANSWER: and one digit.
Task: {TASK}"""
_TASK_LINE = re.compile(r"^(Task: *)(?:<[^<>\n]+>|\{[^{}\n]+\}|\[[^][\n]+\])", re.MULTILINE)
_CURE = f"Name a file that holds its exact prompt with --prompt FILE, or pass --prompt {BUILT_IN} for an untuned model."


def find_prompt(model: str, given: str | None) -> str:
    """The file that was given, or else the prompt on the model's card. There is no fallback."""
    if given == BUILT_IN:
        return BUILT_IN_PROMPT
    if given:
        prompt = _with_slot(_read(Path(given).expanduser(), MAX_PROMPT_BYTES).strip())
        if "\0" in prompt:
            raise UserError(f"{given} is damaged, or is not plain text. Save it again as UTF-8.")
        if TASK not in prompt or "ANSWER:" not in prompt:
            raise UserError(f'{given} must ask for "ANSWER:" and a digit, and have {TASK} where the instruction goes.')
        return prompt
    if len(found := prompts_on_card(_read(_card_of(model), MAX_CARD_BYTES))) != 1:
        raise UserError(f"The card of {model} has {len(found) or 'no'} progress prompts. {_CURE}")
    return found[0]


def prompts_on_card(card: str) -> list[str]:
    """Fenced blocks, or triple-quoted strings in them, that ask for ANSWER:, list five levels and end in the task."""
    found = []
    for fenced in re.split(r"^ *```.*\n?", card, flags=re.MULTILINE)[1::2]:
        for text in fenced.split('"""')[1::2] or [fenced]:
            prompt = _with_slot(text.strip())
            levels = re.findall(r"^(\d)\b", prompt, re.MULTILINE)
            if "ANSWER:" in prompt and levels == list("12345") and prompt.endswith(TASK):
                found.append(prompt)
    return list(dict.fromkeys(found))


def _with_slot(text: str) -> str:
    return _TASK_LINE.sub(rf"\1{TASK}", text)


def _card_of(model: str) -> Path:
    if Path(model).is_dir():
        if not (Path(model) / "README.md").is_file():
            raise UserError(f"{model} has no README.md to read a prompt from. {_CURE}")
        return Path(model) / "README.md"
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(model, "README.md"))
    except (OSError, ValueError):
        raise UserError(f'Cannot fetch the card of "{model}". Check the name. {_CURE}') from None


def _read(path: Path, most_bytes: int) -> str:
    return re.sub(r"\r\n?", "\n", read_text(path, most_bytes))
