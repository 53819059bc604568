"""Live pairs. These routes exist only when the app was started with a robot."""

from fastapi import APIRouter

from fpl_annotation.live import Contender, LiveRound, LiveStatus
from fpl_annotation.routes.compare import Person
from fpl_core.documents import Document
from fpl_core.project import Project


class Match(Document):
    annotator: Person
    contenders: tuple[Contender, Contender]


class SceneReset(Document):
    annotator: Person
    step: int


def routes(project: Project, live: LiveRound) -> APIRouter:
    router = APIRouter(prefix="/live")

    @router.get("/contenders")
    def contenders() -> dict[str, list[str]]:
        return {"policies": project.models.names("policy")[::-1], "profiles": list(project.settings.profiles)}

    @router.get("/status")
    def status() -> LiveStatus:
        return live.status

    @router.post("/begin")
    def begin(match: Match) -> None:
        live.begin(match.annotator, match.contenders)

    @router.post("/go")
    def go(reset: SceneReset) -> None:
        live.go(reset.annotator, reset.step)

    router.post("/stop")(live.stop)
    router.post("/cancel")(live.cancel)
    return router
