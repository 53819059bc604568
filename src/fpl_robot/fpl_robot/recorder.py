"""Recording frames and steps as episodes of a project."""

import math
import re
import shutil
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from fpl_core import names
from fpl_core.actions import DROID
from fpl_core.bags.episode_bag import PROPOSED
from fpl_core.cell.objects import position_names
from fpl_core.cell.robot import RobotConfig
from fpl_core.cell.tracking import Tracking
from fpl_core.episode import MAX_DURATION_S, NAME_PATTERN, EpisodeInfo
from fpl_core.errors import UserError
from fpl_core.project import Project
from fpl_core.steps import Frame, Step
from fpl_core.store.files import unique_name
from fpl_core.store.recordings import Recording

FLUSH_PERIOD_S = 0.25
FRESH_S = 0.5
GAP_TICKS = 2.5
ABANDONED_S = 30.0
"""A rollout with no step for this long has lost its runner."""
STEPS = "steps"


def _nanoseconds(seconds: float) -> int:
    return round(seconds * 1e9)


def _finite(values: Mapping[str, float]) -> dict[str, float]:
    """These come from other programs, and a NaN would make `episode.json` unreadable."""
    return {name: value for name, value in values.items() if math.isfinite(value)}


class _Take:
    """One recording, and what is learned about it on the way."""

    def __init__(self, recording: Recording, now: float, tick: float, tracking: Tracking) -> None:
        self.recording, self._tick, self._tracking = recording, tick, tracking
        self.started = self.heard = now
        self.steps, self._first_step = 0, 0.0
        self._last: dict[str, float] = {}
        self._gaps: dict[str, float] = {}
        self._interventions: Counter[str] = Counter()
        self._targets: Mapping[str, float] = {}
        self._targets_changed = self._moved = False
        self._joints: Any = None

    def _in_order(self, stream: str, time: float) -> bool:
        interval = time - self._last.get(stream, time - self._tick)
        if not 0 < interval <= GAP_TICKS * self._tick:
            self._gaps[stream] = max(self._gaps.get(stream, 0.0), abs(interval))
        if interval > 0:
            self._last[stream] = time
        return interval > 0

    def add_frame(self, frame: Frame) -> None:
        if self._in_order(frame.camera, frame.time):
            self.recording.writer.frame(_nanoseconds(frame.time), frame.camera, frame.jpeg)

    def add_step(self, step: Step) -> None:
        writer, time_ns, self.heard = self.recording.writer, _nanoseconds(step.time), step.time
        if step.interventions:
            self._interventions.update(step.interventions)
            writer.event(time_ns, {"interventions": step.interventions})
        if step.executed is None or not self._in_order(STEPS, step.time):
            return
        if not self.steps or step.targets != self._targets:
            writer.event(time_ns, {"targets": dict(step.targets)})
            self._targets, self._targets_changed = step.targets, self.steps > 0
        if not self.steps:
            self._first_step, self._joints = step.time, step.joints
        self._moved |= bool((step.joints != self._joints).any())
        if tracked := self._tracking.topics:
            writer.state(time_ns, self._tracking.state())
            for name, age in self._tracking.unseen(step.time).items():
                self._gaps[tracked[name]] = max(self._gaps.get(tracked[name], 0.0), age)
        writer.joints(time_ns, step.joints, step.gripper)
        writer.action(time_ns, step.executed)
        if step.proposed is not None:
            writer.action(time_ns, step.proposed, PROPOSED)
        self.steps += 1

    def facts(self) -> dict[str, Any]:
        end, gaps = self._last[STEPS], dict(self._gaps)
        for camera in self.recording.info.cameras:
            if (silence := end - self._last[camera]) > GAP_TICKS * self._tick:
                gaps[camera] = max(gaps.get(camera, 0.0), silence)
        flags = [f"a gap of {seconds:.2f} s in {stream}" for stream, seconds in gaps.items()]
        flags += ["the joints never moved"] * (not self._moved)
        flags += ["the targets changed on the way"] * self._targets_changed
        return {
            "steps": self.steps,
            "duration_s": round((_nanoseconds(end) - _nanoseconds(self._first_step)) / 1e9, 6),
            "targets": _finite(self._targets),
            "interventions": dict(self._interventions),
            "flags": tuple(flags),
        }


class Recorder:
    """Start, then keep or discard. A recording that nobody decides on is kept."""

    def __init__(self, project: Project, robot: RobotConfig) -> None:
        self._project, self._robot = project, robot
        self.tracking = Tracking(robot.pose_topics, robot.arm.base_frame)
        self._frames: dict[str, Frame] = {}
        self._step: Step | None = None
        self._take: _Take | None = None
        self._stopped = False
        self.error = ""
        """Why the last recording ended by itself."""

    @property
    def episode(self) -> str:
        return self._take.recording.info.id if self._take and not self._stopped else ""

    def start(self, now: float, task: str = "", episode: str = "", policy: str = "") -> str:
        if self.episode:
            raise UserError(f"{self.episode} is being recorded. Stop, keep or discard it first.")
        if episode and (not re.fullmatch(NAME_PATTERN, episode) or episode in self._project.episodes):
            raise UserError(f'"{episode}" is taken, or cannot name an episode. Leave it empty for a new name.')
        if reason := self.obstacle(now):
            raise UserError(f"Not recording: {reason}")
        self.close()
        name = episode or f"demo-{unique_name()}"
        info = EpisodeInfo(
            id=name,
            recording=name,
            task=task or self._project.settings.task,
            source="rollout" if policy else "teleop",
            simulated=self._robot.simulated,
            cameras=tuple(self._robot.cameras),
            joint_names=self._robot.arm.joints,
            state_names=position_names(self._robot.pose_topics),
            action_space=DROID,
            policy=policy or None,
        )
        self._take = _Take(Recording(self._project.episodes, info), now, self._robot.tick, self.tracking)
        self._stopped, self.error = False, ""
        for frame in self._frames.values():
            self._take.add_frame(frame)
        return name

    def on_frame(self, frame: Frame) -> None:
        self._frames[frame.camera] = frame
        if self._take and not self._stopped:
            with self._writing():
                self._take.add_frame(frame)

    def on_step(self, step: Step) -> None:
        self._step = step
        if self._take and not self._stopped:
            info = self._take.recording.info
            if step.episode == (info.id if info.policy else "") and step.time >= self._take.started:
                with self._writing():
                    self._take.add_step(step)

    def flush(self, now: float) -> None:
        """Call every `FLUSH_PERIOD_S`: that is all that a kill can lose."""
        if not self._take or self._stopped:
            return
        take, reason = self._take, self._disk_problem()
        if now - take.started > MAX_DURATION_S + 1:
            reason = f"it reached the limit of {MAX_DURATION_S:.0f} s."
        elif take.recording.info.policy and now - take.heard > ABANDONED_S:
            reason = "the rollout's steps stopped coming."
        with self._writing():
            take.recording.writer.flush()
            if reason:
                self.error = f"Recording stopped: {reason}"
                self.close("unfinished", self.error)

    def stop(self) -> None:
        self._current().recording.writer.flush()
        self._stopped = True

    def keep(self, outcome: str = "", note: str = "", truth: Mapping[str, float] | None = None) -> EpisodeInfo:
        take = self._current()
        if not take.steps:
            self.discard()
            raise UserError("Nothing was kept: the arm was given no action while recording.")
        self._take = None
        try:
            take.recording.writer.event(_nanoseconds(take.heard), {"ended": note, "outcome": outcome})
            return take.recording.keep(**take.facts(), outcome=outcome or None, truth=_finite(truth or {}) or None)
        except OSError as error:
            raise UserError(self._give_up(take, error)) from None

    def discard(self) -> None:
        take, self._take = self._current(), None
        take.recording.discard()

    def close(self, outcome: str = "unfinished", note: str = "") -> None:
        """Keep whatever is there."""
        if self._take and self._take.steps:
            self.keep("" if self._stopped else outcome, note)
        elif self._take:
            self.discard()

    def _current(self) -> _Take:
        if not self._take:
            raise UserError(self.error or "There is no recording. Start one first.")
        return self._take

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except (OSError, UserError) as error:
            take, self._take = self._take, None
            self.error = self._give_up(take, error) if take else str(error)

    def _give_up(self, take: _Take, error: Exception) -> str:
        take.recording.abandon()
        self.error = f"Recording failed ({error}). What reached the disk is recovered when the project is next opened."
        return self.error

    def obstacle(self, now: float) -> str | None:
        """Why a recording cannot start now."""
        for camera, settings in self._robot.cameras.items():
            if camera not in self._frames or now - self._frames[camera].time > FRESH_S:
                return f"the {camera} camera delivers nothing on {settings.topic}. Run `fpl doctor`."
        if not self._step or now - self._step.time > FRESH_S:
            arm, gripper = self._robot.arm, self._robot.gripper
            return (
                f"nothing arrives on {names.STEPS}, which needs {arm.state_topic}, {gripper.state_topic} and, "
                f"for teleoperation, a first command on {arm.teleop_topic or arm.command_topic}. Run `fpl doctor`."
            )
        return self.tracking.problem(now) or self._disk_problem()

    def _disk_problem(self) -> str | None:
        free, floor = shutil.disk_usage(self._project.root).free / 1e9, self._robot.min_free_disk_gb
        return f"only {free:.2f} GB of disk is free (the floor is {floor} GB). Make room." if free < floor else None
