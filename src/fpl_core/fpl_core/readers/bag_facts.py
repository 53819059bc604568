"""What `fpl inspect` says of a bag's topic."""

import numpy as np

from fpl_core.bags.messages import JOINT_STATE, NANOSECONDS
from fpl_core.bags.records import ENCODINGS, unreadable
from fpl_core.errors import UserError
from fpl_core.pictures.image_messages import decode_depth, decode_image, is_depth, label
from fpl_core.readers.bag_frames import video_frames
from fpl_core.readers.source import Facts, picture_facts, position_facts
from fpl_core.readers.survey import Pictures, Stream, Survey, Values


def topic_facts(survey: Survey, stream: Stream) -> Facts:
    facts: Facts = {"type": stream.topic.type, "count": stream.count, "serialization": stream.topic.encoding}
    if stream.count > 1 and stream.end_ns > stream.start_ns:
        facts["rate_hz"] = round((stream.count - 1) * NANOSECONDS / (stream.end_ns - stream.start_ns), 3)
    if len(heard := np.sort(survey.seconds(stream.received))) > 1:
        facts["longest_gap_s"] = round(float(np.diff(heard.clip(0)).max()), 3)
    if stream.bad:
        facts |= {"bad": stream.bad, "error": stream.fault}
    if stream.topic.encoding not in ENCODINGS:
        facts["error"] = unreadable(stream.name, stream.topic.encoding)
    try:
        if stream.first and isinstance(stream, Pictures):
            facts |= {"decodable": False, "mean_rgb": None}
            _add_picture(facts, survey, stream)
        elif stream.first and isinstance(stream, Values) and stream.kind == JOINT_STATE:
            message = stream.first.decode()
            facts |= position_facts(message.name, message.position)
            facts |= {"joints": stream.joints, "distinct_name_lists": len(stream.joint_lists)}
    except UserError as error:
        facts.setdefault("error", str(error))
    return facts


def _add_picture(facts: Facts, survey: Survey, stream: Pictures) -> None:
    assert stream.first is not None
    message = stream.first.decode()
    facts["encoding"] = label(message)
    facts.update({side: getattr(message, side) for side in ("width", "height") if hasattr(message, side)})
    if is_depth(message):
        depth = decode_depth(message)
        valid = depth[np.isfinite(depth) & (depth > 0)]
        facts.update(height=depth.shape[0], width=depth.shape[1], depth=True, valid_pixels=valid.size)
        facts["mean_valid"] = round(float(valid.mean(dtype=np.float64)), 4) if valid.size else None
    elif not stream.codec:
        facts.update(picture_facts(decode_image(message)))
    elif frame := next(video_frames(survey.bag, stream), None):
        facts.update(picture_facts(frame.to_image()))
    else:
        raise UserError("no packet gives a picture; the recording has no key frame")
    facts["decodable"] = True
