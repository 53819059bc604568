"""Checking a ROS parameter file before any node starts. ROS itself skips, without a word, what reaches no node."""

import difflib
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any

from fpl_core.documents import read_yaml
from fpl_core.errors import UserError, choices

MARK = "ros__parameters"
_OF_ROS = ("use_sim_time", "start_type_description_service", "qos_overrides")
PARAMETERS = {"fpl_policy": ("policy", "profile", "guidance", "target"), "fpl_reward": ("reward", "live")}


def check_parameter_file(path: Path, namespace: str) -> None:
    """Sections for other programs' nodes are left alone."""
    nodes = {str(PurePosixPath("/", namespace, name)): name for name in PARAMETERS}
    reaches_any = False
    for section, values in _sections(path, read_yaml(path), ""):
        pattern = re.sub(r"(/\\\*\\\*)+", r"(/\\w+)*", re.escape(section)).replace(r"/\*", r"/\w+")
        reached = [name for full, name in nodes.items() if re.fullmatch(pattern, full)]
        if not reached and (meant := difflib.get_close_matches(section.rpartition("/")[2], PARAMETERS, 1, 0.85)):
            raise UserError(f"{path}: {section} reaches none of the nodes {', '.join(nodes)}. Write /**/{meant[0]}.")
        known = [parameter for name in reached for parameter in PARAMETERS[name]]
        for name, value in _flat(values):
            if value is None:
                raise UserError(f"{path}: {name} has no value. Give it one, or remove the line.")
            if reached and name.partition(".")[0] not in (*known, *_OF_ROS):
                raise UserError(f'{path}: {section} cannot set "{name}". ' + choices(name, known))
        reaches_any |= bool(reached)
    if not reaches_any:
        raise UserError(f"{path} sets nothing for {' or '.join(nodes)}. Begin with `/**/fpl_policy:`, then `{MARK}:`.")


def _sections(path: Path, tree: Any, prefix: str) -> Iterator[tuple[str, dict[str, Any]]]:
    if not isinstance(tree, dict) or (MARK in tree and not (prefix and isinstance(tree[MARK], dict))):
        raise UserError(f"{path}: parameters belong under a node's name and then `{MARK}:`, with two underscores.")
    for key, value in tree.items():
        yield from [(prefix, value)] if key == MARK else _sections(path, value, f"{prefix}/{key.strip('/')}")


def _flat(values: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in values.items():
        yield from _flat(value, f"{prefix}{key}.") if isinstance(value, dict) else [(prefix + key, value)]
