"""A model behind an OpenAI-compatible chat endpoint. Prompts and pictures go to that address and no other."""

import base64
import http.client
import json
import math
import os
import re
import time
import urllib.error
import urllib.request
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from fpl_core.errors import UserError
from fpl_learn.language.model import LanguageModel

KEY_VARIABLE = "FPL_LANGUAGE_KEY"
TIMEOUT_S = 120
MAX_REPLY_BYTES = 4 * 2**20
WAITS_WHEN_BUSY_S = (1, 4, 16)
BUSY = (429, 500, 502, 503)
LOOPBACK = ("localhost", "127.0.0.1", "::1")


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    def redirect_request(self, *_: Any) -> None:
        return None


class Endpoint(LanguageModel):
    def __init__(self, name: str, cache: Path) -> None:
        super().__init__(name, cache)
        if not re.fullmatch(r"https?://(\[[\da-f:]+\]|[\w.-]+)(:\d+)?(/[\w./-]*)?#\S+", name, re.ASCII):
            raise UserError(f"Give an endpoint as https://HOST/v1#MODEL, and put any key in {KEY_VARIABLE}.")
        base, _, self._model = name.partition("#")
        self._url = f"{base.rstrip('/')}/chat/completions"
        local = urlsplit(base).hostname in LOOPBACK
        self._headers = {"Content-Type": "application/json"}
        if key := os.environ.get(KEY_VARIABLE, "").strip():
            if not (local or base.startswith("https")):
                raise UserError(f"{KEY_VARIABLE} would cross the network unencrypted. Use https, or unset it.")
            self._headers["Authorization"] = f"Bearer {key}"
        self._opener = urllib.request.build_opener(_NoRedirects, urllib.request.ProxyHandler({} if local else None))

    def _reply(self, prompt: str, pictures: Sequence[bytes], most_tokens: int) -> str:
        return self._complete(prompt, pictures, max_tokens=most_tokens)[0]

    def _weigh(self, prompt: str, pictures: Sequence[bytes], answers: Sequence[str]) -> list[float]:
        """A server that gives no log-probabilities counts as certain of its reply."""
        text, first_tokens = self._complete(prompt, pictures, max_tokens=16, logprobs=True, top_logprobs=20)
        weights = [sum(p for token, p in first_tokens if token.strip().lower() == each.lower()) for each in answers]
        if any(weights):
            return weights
        return [float(bool(re.match(rf"\W*{re.escape(answer)}\b", text, re.IGNORECASE))) for answer in answers]

    def _complete(self, prompt: str, pictures: Sequence[bytes], **settings: Any) -> tuple[str, list[tuple[str, float]]]:
        """The reply, and the likeliest first tokens with their probabilities."""
        urls = [f"data:image/jpeg;base64,{base64.b64encode(picture).decode()}" for picture in pictures]
        parts = [*({"type": "image_url", "image_url": {"url": url}} for url in urls), {"type": "text", "text": prompt}]
        messages = [{"role": "user", "content": parts if pictures else prompt}]
        body = self._post({"model": self._model, "messages": messages, "temperature": 0, **settings})
        try:
            choice = json.loads(body)["choices"][0]
            tokens = (choice.get("logprobs") or {}).get("content") or [{}]
            first = [(str(each["token"]), math.exp(each["logprob"])) for each in tokens[0].get("top_logprobs") or ()]
            return (choice["message"]["content"] or "").strip(), first
        except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError):
            raise UserError(f"{self._url} did not answer with a chat completion. Check the address.") from None

    def _post(self, payload: dict[str, Any]) -> bytes:
        request = urllib.request.Request(self._url, json.dumps(payload).encode(), self._headers)
        waits = list(WAITS_WHEN_BUSY_S)
        while True:
            try:
                with self._opener.open(request, timeout=TIMEOUT_S) as response:
                    body = response.read(MAX_REPLY_BYTES + 1)
            except urllib.error.HTTPError as error:
                if error.code not in BUSY or not waits:
                    cure = f"Check the address, the model's name and {KEY_VARIABLE}."
                    raise UserError(f"{self._url} answered {error.code} {error.reason}. {cure}") from None
                time.sleep(waits.pop(0))
            except (OSError, http.client.HTTPException) as error:
                reason = getattr(error, "reason", type(error).__name__)
                raise UserError(f"Cannot reach {self._url} ({reason}). Check that the server is running.") from None
            else:
                if len(body) > MAX_REPLY_BYTES:
                    raise UserError(f"{self._url} sent more than the limit of {MAX_REPLY_BYTES >> 20} MiB.")
                return body
