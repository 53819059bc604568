"""Someone else's bag as an episode."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from fpl_core.actions import DROID, joint_command
from fpl_core.bags.messages import JOINT_TRAJECTORY, NANOSECONDS, stamp_ns
from fpl_core.bags.storage import METADATA_FILE, bag_name, storage_files, storage_of
from fpl_core.cell.objects import POSE_STALE_S, pose_position, position_names
from fpl_core.cell.teleop import gripper_intent, named_positions
from fpl_core.episode import SAME_TIME, Episode, EpisodeInfo
from fpl_core.errors import UserError
from fpl_core.readers.bag_facts import topic_facts
from fpl_core.readers.bag_frames import BagCamera
from fpl_core.readers.clocks import Timed, Track, on_one_clock, step_times
from fpl_core.readers.source import Facts, ImportOptions, Source, Span, decoded
from fpl_core.readers.survey import Stream, Survey, Values, named_values
from fpl_core.readers.topics import Topics, choose_topics

MAX_LOOKAHEAD_S = 0.25
"""A trajectory that reaches further ahead is a plan, not one tick's command."""
Key = tuple[str, str | tuple[str, ...]]
"""A stream's role, and its camera, object or joints."""


class BagSource(Source):
    kind = "bag"

    def __init__(self, path: Path, options: ImportOptions) -> None:
        super().__init__(path, options)
        if not path.is_dir():
            self.name = path.name.partition(".")[0] or bag_name(path)
        self._cameras: dict[str, BagCamera] = {}

    @cached_property
    def survey(self) -> Survey:
        return Survey(self.path)

    @cached_property
    def chosen(self) -> Topics:
        return choose_topics(self.survey, self.options)

    @cached_property
    def _places(self) -> dict[str, np.ndarray]:
        """Each tracked object's position in each message of its topic. NaN where the tracker had lost it."""
        places, frame = {}, self.options.robot.arm.base_frame
        for name, topic in self.chosen.poses.items():
            stream = self.survey.poses()[topic]
            found = (pose_position(stream.message(row), topic, frame) for row in range(len(stream.received)))
            places[name] = np.array([position or (np.nan,) * 3 for position in found])
        return places

    def recording(self) -> str:
        return self.survey.identity()

    def topics(self) -> dict[str, Facts]:
        return {name: topic_facts(self.survey, stream) for name, stream in sorted(self.survey.streams.items())}

    def damage(self) -> list[str]:
        bag, survey = self.survey.bag, self.survey
        saved = f"{survey.count} messages over {survey.seconds(survey.end_ns):.1f} s were saved"
        flags = [f"{', '.join(bag.cut)} ends early or is damaged; {saved}"] if bag.cut else []
        if missing := bag.missing_parts():
            flags.append(f"part {', '.join(map(str, missing[:8]))} of the bag is missing")
        if self._lacks_metadata():
            flags.append(f"there is no {METADATA_FILE}, so the recorder may have died")
        return flags

    def _lacks_metadata(self) -> bool:
        if not self.path.is_dir() or (self.path / METADATA_FILE).exists():
            return False
        return storage_of(storage_files(self.path)[0])[0] != "ros1"

    def read(self, info: EpisodeInfo) -> Episode:
        episode = decoded(self.preview(info))
        flags = [*self._faults(), *(flag for flag in episode.info.flags if " bad messages on " not in flag)]
        return replace(episode, info=episode.info.model_copy(update={"flags": tuple(flags)}))

    def outline(self, info: EpisodeInfo) -> EpisodeInfo:
        """What `read` would give, with no picture decoded. Packets before a key frame are counted as frames."""
        self._cameras = {name: self._new_camera(name) for name in self.chosen.cameras}
        try:
            return self.preview(info).info
        finally:
            self._cameras = {}

    def preview(self, info: EpisodeInfo) -> Episode:
        chosen, flags = self.chosen, [*self.damage(), *self.chosen.flags]
        tracks = self._tracks(info.span)
        if chosen.command_topic and (why := self._unusable(tracks)):
            flags.append(f"no actions: {chosen.command_topic} {why}")
            tracks = {key: track for key, track in tracks.items() if key[0] not in ("command", "grip")}
        streams, clock, doubts = on_one_clock(list(tracks.values()))
        timed = dict(zip(tracks, streams, strict=True))
        commands = next((each for (role, _), each in timed.items() if role == "command"), None)
        times, silences = step_times(streams, commands, self.options.robot.tick)

        measured = self._positions(timed, "joints", chosen.joints, times)
        gripper = actions = None
        if chosen.gripper and (finger := self._positions(timed, "gripper", [chosen.gripper.joint], times)) is not None:
            gripper = chosen.gripper.closure(finger[:, 0])
        if commands and measured is not None and gripper is not None:
            actions = self._actions(timed, commands, times, measured, gripper)
        if measured is not None and len(times) > 1 and not np.ptp(measured, axis=0).any():
            flags.append(f"the joints on {chosen.joint_topic} never move; was the robot connected?")
        facts = {
            "state_names": position_names(chosen.poses),
            "joint_names" if chosen.is_arm else "state_names": chosen.joints,
            "action_space": None if actions is None else DROID,
            "clock": clock,
            "outcome": "unfinished" if self.survey.bag.cut or self._lacks_metadata() else None,
            "flags": tuple(dict.fromkeys([*self._faults(), *flags, *doubts, *silences])),
        }
        frames = {name: self._camera(name).frames(timed["camera", name].rows_at(times)) for name in chosen.cameras}
        tracked = [places[timed["pose", name].rows_at(times)] for name, places in self._places.items()]
        joints, state = (measured, np.hstack(tracked) if tracked else None) if chosen.is_arm else (None, measured)
        return Episode(info.model_copy(update=facts), times - times[0], frames, joints, gripper, actions, state)

    def _faults(self) -> list[str]:
        return [f"{s.bad} bad messages on {s.name}, the first {s.fault}" for s in self.survey.streams.values() if s.bad]

    def _new_camera(self, name: str) -> BagCamera:
        return BagCamera(self.survey.bag, self.survey.pictures()[self.chosen.cameras[name]], self.options.camera(name))

    def _camera(self, name: str) -> BagCamera:
        if name not in self._cameras:
            self._cameras[name] = self._new_camera(name)
            self._cameras[name].decode_video()
        return self._cameras[name]

    def _values(self, topic: str) -> Values:
        stream = self.survey.streams[topic]
        assert isinstance(stream, Values)
        return stream

    def _tracks(self, span: Span | None) -> dict[Key, Track]:
        chosen, timeouts = self.chosen, self.options.robot.timeouts
        tracks: dict[Key, Track] = {}

        def add(key: Key, stream: Stream, rows: np.ndarray, stale_s: float | None, continuous: bool) -> None:
            received, stamped = self.survey.seconds(stream.received)[rows], np.asarray(stream.stamped)[rows]
            track = Track(stream.name, rows, received, stamped, stale_s, continuous).during(span)
            if len(track.rows):
                tracks[key] = track
            elif stale_s is not None:
                last = self.survey.seconds(self.survey.end_ns)
                where = f"from {span[0]:g} to {span[1]:g} s; the bag lasts {last:.1f} s" if span else "that can be used"
                raise UserError(f"{stream.name} has no message {where}. `fpl inspect` shows more.")

        for camera, topic in chosen.cameras.items():
            add(
                ("camera", camera),
                self.survey.streams[topic],
                self._camera(camera).usable_rows(),
                timeouts.camera,
                True,
            )
        for name, places in self._places.items():
            seen = np.flatnonzero(np.isfinite(places[:, 0]))
            add(("pose", name), self.survey.streams[chosen.poses[name]], seen, POSE_STALE_S, False)
        for role, source, joints, stale_s in (
            ("joints", chosen.joint_topic, chosen.joints, timeouts.joints),
            ("gripper", chosen.gripper_topic, [chosen.gripper.joint] if chosen.gripper else [], timeouts.gripper),
            ("command", chosen.command_topic, chosen.joints, None),
            ("grip", chosen.grip_topic, ["data"], None),
        ):
            for names, rows in _rows_by_joints(self._values(source), joints).items() if source else ():
                add((role, names), self._values(source or ""), rows, stale_s, role == "joints")
        return tracks

    def _unusable(self, tracks: dict[Key, Track]) -> str | None:
        commands = [track for (role, _), track in tracks.items() if role == "command"]
        if not commands:
            return "is silent"
        stream = self._values(commands[0].topic)
        if stream.kind == JOINT_TRAJECTORY:
            ends = (stream.message(row).points[-1].time_from_start for row in commands[0].rows.tolist())
            if any(stamp_ns(end) > MAX_LOOKAHEAD_S * NANOSECONDS for end in ends):
                return "holds planned trajectories, not a target for each tick"
        return None

    def _positions(
        self, timed: dict[Key, Timed], role: str, joints: Sequence[str], times: np.ndarray
    ) -> np.ndarray | None:
        """(steps, joints): each joint's latest value, whichever message brought it."""
        columns: dict[str, np.ndarray] = {}
        for (its_role, names), each in timed.items():
            if its_role == role:
                rows, steps = np.unique(each.rows_at(times), return_inverse=True)
                values = np.array([self._row(each.track.topic, row, names) for row in rows.tolist()])
                columns.update(zip(names, values[steps].T, strict=True))
        return np.column_stack([columns[name] for name in joints]) if columns else None

    def _row(self, topic: str, row: int, names: Sequence[str]) -> np.ndarray:
        stream = self._values(topic)
        try:
            values = named_positions(*named_values(stream.message(row)), names)
            if values is None:
                raise UserError("A joint has no position.")
        except UserError as error:
            time = self.survey.seconds(stream.received[row])
            raise UserError(f"{topic} at {time:.2f} s: {error} Leave that part out with --range.") from None
        return values

    def _actions(
        self, timed: dict[Key, Timed], commands: Timed, times: np.ndarray, joints: np.ndarray, gripper: np.ndarray
    ) -> np.ndarray:
        targets, grip = self._positions(timed, "command", self.chosen.joints, times), gripper_intent(gripper)
        assert targets is not None
        if (told := self._positions(timed, "grip", ["data"], times)) is not None:
            grip = np.where(_begun(timed["grip", ("data",)], times), told[:, 0].clip(0, 1), grip)
        # Until its first command, the arm was holding still.
        return np.column_stack([joint_command(joints, targets) * _begun(commands, times)[:, None], grip])


def _begun(timed: Timed, times: np.ndarray) -> np.ndarray:
    return times >= timed.times[0] - SAME_TIME


def _rows_by_joints(stream: Values, joints: Sequence[str]) -> dict[tuple[str, ...], np.ndarray]:
    """Joints that always come together, and the rows that hold them."""
    together = defaultdict(list)
    for joint in joints:
        together[tuple(number for names, number in stream.joint_lists.items() if joint in names)].append(joint)
    return {tuple(names): np.flatnonzero(np.isin(stream.lists, numbers)) for numbers, names in together.items()}
