"""The web app, the threads that keep it level with the project, and the server around it."""

import gc
import socket
import threading
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import uvicorn
from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from fastapi.responses import Response
from fastapi.staticfiles import StaticFiles

from fpl_annotation.guard import Guard, refusal
from fpl_annotation.live import LiveRound, Robot
from fpl_annotation.routes import compare, live, review
from fpl_annotation.scores import OpenScoring, ScoreBoard
from fpl_annotation.suggestions import Embedder
from fpl_annotation.workspace import Workspace
from fpl_core.errors import UserError
from fpl_core.progress import note

STATIC = Path(__file__).with_name("static")
REFRESH_S, SLOWEST_REFRESH_S = 1.5, 10.0
PATIENCE_S = 20.0


@dataclass(frozen=True, slots=True)
class Extras:
    """What the app uses if it is there."""

    open_scoring: OpenScoring | None = None
    model: str | None = None
    embed: Embedder | None = None
    robot: Robot | None = None


def create_app(workspace: Workspace, extras: Extras, token: str | None = None) -> FastAPI:
    board, leaving = ScoreBoard(workspace.project, extras.open_scoring, extras.model), threading.Event()
    believed: str | None = None

    def score() -> None:
        nonlocal believed
        if not board.catch_up(workspace.episodes, leaving):
            return
        workspace.doubt(board.grades())
        if beliefs := board.beliefs():
            workspace.believe(beliefs, is_new_model=believed != board.model)
            believed = board.model

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        threads = [
            threading.Thread(target=_repeat, args=(job, leaving), daemon=True) for job in (workspace.refresh, score)
        ]
        for thread in threads:
            thread.start()
        yield
        leaving.set()
        for thread in threads:
            thread.join(PATIENCE_S)  # Python aborts if it ends while a thread is inside torch.

    app = FastAPI(lifespan=lifespan, openapi_url=None)
    app.add_middleware(Guard, token=token)
    app.add_exception_handler(UserError, lambda _, error: refusal(400, str(error)))
    app.add_exception_handler(RequestValidationError, _invalid)
    app.add_exception_handler(OSError, _disk_failed)
    app.include_router(compare.routes(workspace, extras.robot is not None), prefix="/api")
    app.include_router(review.routes(workspace, board, extras.embed), prefix="/api")
    if extras.robot:
        app.include_router(live.routes(workspace.project, LiveRound(workspace, extras.robot)), prefix="/api")
    # `colcon build --symlink-install` makes each of these files a link.
    app.mount("/", StaticFiles(directory=STATIC, html=True, follow_symlink=True))
    return app


def _invalid(_: Any, error: Any) -> Response:
    fault = error.errors()[0]
    return refusal(422, f"{fault['loc'][-1]}: {fault['msg'].removeprefix('Value error, ')}.")


def _disk_failed(_: Any, error: Any) -> Response:
    return refusal(507, f"The project's disk refused: {error.strerror}. Put that right, then try again.")


def _repeat(job: Callable[[], None], leaving: threading.Event) -> None:
    """A file that is half copied or damaged is reported once, and does not end the job."""
    reported = set()
    while not leaving.is_set():
        start = time.thread_time()
        try:
            job()
        except (UserError, OSError) as error:
            if str(error) not in reported:
                reported.add(str(error))
                note(str(error))
        # Listing a huge project takes a while, and should not take more than a twentieth of the time.
        leaving.wait(min(max(REFRESH_S, 20 * (time.thread_time() - start)), SLOWEST_REFRESH_S))


def listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        reason = str(error.strerror).partition(" (")[0]
        raise UserError(f"Cannot listen on {host}, port {port}: {reason}. Choose another --port or --host.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Or each reply waits 40 ms for an acknowledgement.
    return listener


def address(listener: socket.socket, token: str | None) -> str:
    host, port = listener.getsockname()[:2]
    host = socket.gethostname() if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    return f"http://{host}:{port}/" + (f"?token={token}" if token else "")


def serve(app: FastAPI, listener: socket.socket) -> None:
    """Until interrupted."""
    gc.freeze()  # Or the collector stalls every request while it walks the loaded judgements.
    config = uvicorn.Config(app, log_level="warning", ws="none", timeout_graceful_shutdown=3, server_header=False)
    uvicorn.Server(config).run([listener])
