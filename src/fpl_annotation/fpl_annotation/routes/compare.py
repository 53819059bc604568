"""Pairs and answers. Nothing here tells the page which policy made an episode, or how it scores."""

from collections import Counter
from hashlib import sha256
from typing import Annotated, Any

from fastapi import APIRouter
from fastapi.responses import FileResponse
from pydantic import Field, NonNegativeFloat, StringConstraints

from fpl_annotation.videos import Videos, frame_seconds
from fpl_annotation.workspace import Workspace
from fpl_core.documents import Document
from fpl_core.episode import EpisodeInfo
from fpl_core.grades import COMPLETION
from fpl_core.judgement import Winner, Wording, question_of

Person = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
MAX_AXES_PER_PAIR = 64


class Wish(Document):
    annotator: Person
    holding: list[tuple[str, str]] = []
    """Pairs that the page has shown or preloaded."""
    axes: list[Wording] = Field([], max_length=MAX_AXES_PER_PAIR)


class Answer(Document):
    annotator: Person
    a: str
    b: str
    axis: Wording
    winner: Winner | None
    """None undoes the answer."""
    seconds: NonNegativeFloat | None = None


def clip(info: EpisodeInfo) -> dict[str, Any]:
    return {
        "id": info.id,
        "task": info.task,
        "duration_s": info.duration_s,
        "frame_s": frame_seconds(info),
        "cameras": info.cameras,
    }


def routes(workspace: Workspace, has_robot: bool) -> APIRouter:
    router, videos = APIRouter(), Videos(workspace.project)

    # The routes that touch only memory are async: handing them to a thread would cost more than they do.
    @router.get("/project")
    async def project(annotator: str = "") -> dict[str, Any]:
        wordings, people = workspace.counts()
        axes: Counter[str] = Counter()
        for wording, count in wordings.items():
            axes[workspace.vocabulary.resolve(wording)[0]] += count
        if workspace.is_graded:
            axes.setdefault(workspace.vocabulary.resolve(COMPLETION.question)[0], 0)
        others = {*map(question_of, wordings), *workspace.vocabulary.mapped} - axes.keys()
        return {
            "key": sha256(bytes(workspace.project.root)).hexdigest()[:12],
            "name": workspace.project.root.name,
            "axes": [question for question, _ in axes.most_common()],
            "wordings": sorted(others),
            "people": sorted(people),
            "judgements": people.total(),
            "own": people[annotator],
            "live": has_robot,
        }

    @router.get("/pair")
    async def pair(annotator: str, a: str, b: str) -> dict[str, Any]:
        answers = list(workspace.answers(annotator, a, b).items())
        return {"a": clip(workspace.episode(a)), "b": clip(workspace.episode(b)), "answers": answers}

    @router.post("/next")
    async def next_pair(wish: Wish) -> dict[str, Any] | None:
        choice = workspace.next_pair(wish.annotator, wish.holding, wish.axes)
        return await pair(wish.annotator, choice.a, choice.b) if choice else None

    @router.put("/answer")
    def answer(given: Answer) -> None:
        workspace.answer(given.annotator, given.a, given.b, given.axis, given.winner, given.seconds)

    @router.get("/video/{episode}")
    def video(episode: str) -> FileResponse:
        return FileResponse(videos.path(workspace.episode(episode)), media_type="video/mp4")

    return router
