"""Two fresh rollouts for one comparison. The arm moves only when a person says that the scene is reset."""

import secrets
import threading
from typing import Literal, Protocol

from pydantic import Field

from fpl_annotation.selection import Choice
from fpl_annotation.workspace import Workspace
from fpl_core.documents import Document
from fpl_core.errors import UserError


class Contender(Document):
    """Empty means whatever the policy node is set to."""

    policy: str = Field("", max_length=200)
    profile: str = Field("", max_length=200)


class Robot(Protocol):
    def run(self, contender: Contender) -> str:
        """Home, run and record one episode, and return its id."""
        ...

    def stop(self) -> None: ...


class LiveStatus(Document):
    """It never says which contender runs when."""

    phase: Literal["idle", "reset", "running", "ready"] = "idle"
    operator: str | None = None
    episodes: tuple[str, ...] = ()
    problem: str | None = None


class LiveRound:
    def __init__(self, workspace: Workspace, robot: Robot) -> None:
        self._workspace, self._robot = workspace, robot
        self._order: list[Contender] = []
        self._lock = threading.Lock()
        self.status = LiveStatus()

    def begin(self, operator: str, contenders: tuple[Contender, Contender]) -> None:
        project = self._workspace.project
        for contender in contenders:
            if contender.policy:
                project.models.find("policy", contender.policy)
            if contender.profile:
                project.profile(contender.profile)
        with self._lock:
            if self.status.phase in ("reset", "running"):
                raise UserError(f"{self.status.operator} has a live pair under way. Wait for it, or cancel it.")
            self._order = secrets.SystemRandom().sample(contenders, 2)
            self.status = LiveStatus(phase="reset", operator=operator)

    def go(self, operator: str, step: int) -> None:
        """`step` is the rollout (0 or 1) that the scene was reset for, so a repeated request cannot start the next."""
        with self._lock:
            status = self.status
            if (status.phase, status.operator, len(status.episodes)) != ("reset", operator, step):
                raise UserError("No rollout is waiting for your word. Reload the page.")
            self.status = status.model_copy(update={"phase": "running", "problem": None})
        threading.Thread(target=self._run, args=(operator, status.episodes), daemon=True).start()

    def stop(self) -> None:
        """Anyone may end a rollout. What was recorded is kept."""
        if self.status.phase == "running":
            self._robot.stop()

    def cancel(self) -> None:
        with self._lock:
            if self.status.phase == "running":
                raise UserError("The arm is moving. Stop it first.")
            self.status = LiveStatus()

    def _run(self, operator: str, episodes: tuple[str, ...]) -> None:
        problem: str | None = "The rollout failed. The terminal of `fpl annotate` says why."
        try:
            episode = self._robot.run(self._order[len(episodes)])
            self._workspace.refresh()
            if episode not in self._workspace.episodes:
                raise UserError(f"{episode} was recorded elsewhere. Start `fpl rollout` on this project.")
            episodes, problem = (*episodes, episode), None
        except UserError as error:
            problem = str(error)
        finally:
            if is_ready := len(episodes) == 2:
                self._workspace.offer(operator, Choice(episodes[0], episodes[1], "live"))
            phase: Literal["ready", "reset"] = "ready" if is_ready else "reset"
            self.status = LiveStatus(phase=phase, operator=operator, episodes=episodes, problem=problem)
