"""Who may talk to the app: its own pages, on this computer or with the token."""

import ipaddress
import re
import secrets

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from fpl_core.errors import UserError

MAX_BODY_BYTES = 64 * 1024
MIN_TOKEN_CHARS = 12
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def token_for(host: str, token: str | None) -> str | None:
    """The token to ask for. An address that others can reach always has one."""
    if token is None:
        return None if is_loopback(host) else secrets.token_urlsafe(24)
    if not re.fullmatch(rf"[\w-]{{{MIN_TOKEN_CHARS},200}}", token, re.ASCII):
        raise UserError(f'A token needs {MIN_TOKEN_CHARS} to 200 letters, digits, "-" or "_". Choose another.')
    return token


def refusal(status: int, message: str) -> Response:
    return JSONResponse({"error": message}, status)


class Guard:
    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app, self._token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        answer = self._intercept(Request(scope)) if scope["type"] == "http" else None
        await (answer or self._app)(scope, receive, send_guarded)

    def _intercept(self, request: Request) -> Response | None:
        headers, host = request.headers, request.headers.get("host", "")
        opens_page = request.method == "GET" and request.scope["path"] == "/"
        name, port = re.fullmatch(r"\[?(.*?)\]?(?::(\d+))?", host, re.DOTALL).groups("")  # type: ignore[union-attr]
        # Another site can point its own name at this computer, and would then pass for the same origin.
        if self._token is None and not is_loopback(name):
            return refusal(403, "Open the app as localhost, or start it with --token.")
        own_origin = headers.get("origin", f"//{host}").partition("//")[2] == host
        if not own_origin or not (opens_page or headers.get("sec-fetch-site", "none") in ("same-origin", "none")):
            return refusal(403, "Pages of other sites may not use this app.")
        if self._token is not None:
            cookie = f"fpl_token_{port}"
            if opens_page and self._is_token(request.query_params.get("token")):
                entry = RedirectResponse("/", 303)  # This takes the token out of the address bar.
                entry.set_cookie(cookie, self._token, httponly=True, samesite="lax")
                return entry
            bearer = headers.get("authorization", "").removeprefix("Bearer ")
            if not (self._is_token(request.cookies.get(cookie)) or self._is_token(bearer)):
                return refusal(401, "Open the address with the token that `fpl annotate` printed.")
        if request.method not in ("GET", "HEAD"):
            if not headers.get("content-type", "").startswith("application/json"):
                return refusal(415, "Send JSON, as application/json.")
            if "transfer-encoding" in headers or int(headers.get("content-length", 0)) > MAX_BODY_BYTES:
                return refusal(413, f"A request needs a length, of at most {MAX_BODY_BYTES // 1024} KiB.")
        return None

    def _is_token(self, given: str | None) -> bool:
        return secrets.compare_digest((given or "").encode(errors="replace"), (self._token or "").encode())
