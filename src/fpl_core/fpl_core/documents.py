"""Validated YAML and JSON files, with errors that name the file and the key."""

from datetime import datetime, timezone
from pathlib import Path
from typing import Any, TypeVar, get_args

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic_core import from_json

from fpl_core.errors import UserError, choices

MAX_YAML_BYTES = 256 * 1024
MAX_YAML_DEPTH = 32


class Document(BaseModel):
    """A frozen value that refuses unknown keys and numbers that are not finite."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


D = TypeVar("D", bound=BaseModel)


def now() -> datetime:
    return datetime.now(timezone.utc)


def parse(kind: type[D], data: Any, origin: object) -> D:
    """Validate `data`; `origin` says where it came from."""
    try:
        return kind.model_validate(data)
    except ValidationError as error:
        # A misspelt key also shows up as a missing one, and the misspelling is the cause.
        fault = min(error.errors(), key=lambda e: (e["loc"] != ("format",), e["type"] != "extra_forbidden"))
        key = ".".join(str(part) for part in fault["loc"])
        if key == "format" and isinstance(fault["input"], str):
            message = f'format must be a plain number, not "{fault["input"]}".'
        elif key == "format" and fault["type"] != "missing":
            message = f"format {fault['input']} is not one that this release reads. Upgrade fpl."
        elif fault["type"] == "extra_forbidden":
            message = f'unknown key "{key}". ' + choices(str(fault["loc"][-1]), _keys(kind, fault["loc"][:-1]))
        else:
            message = (f"{key}: " if key else "") + fault["msg"].removeprefix("Value error, ") + "."
        raise UserError(f"{origin}: {message}") from None


def _keys(kind: Any, path: tuple[int | str, ...]) -> list[str]:
    for part in path:
        fields = getattr(kind, "model_fields", None)
        kind = fields[part].annotation if fields else [a for a in get_args(kind) if a is not ...][-1]
    return list(getattr(kind, "model_fields", ()))


def read_json(kind: type[D], path: Path) -> D:
    try:
        return parse(kind, from_json(path.read_bytes()), path)
    except ValueError as error:
        raise UserError(f"{path} is damaged ({error}). Restore it from another copy of the project.") from None


class _StrictLoader(yaml.SafeLoader):
    """A repeated key would silently replace a limit, and aliases can expand without bound."""

    depth = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        if self.check_event(yaml.AliasEvent):
            raise yaml.YAMLError("aliases (*name) are not supported; write the value out")
        if self.depth >= MAX_YAML_DEPTH:
            raise yaml.YAMLError(f"nesting is deeper than {MAX_YAML_DEPTH} levels")
        self.depth += 1
        node = super().compose_node(parent, index)
        self.depth -= 1
        return node

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.YAMLError(f'line {key.start_mark.line + 1} repeats the key "{key.value}"')
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def read_yaml(path: Path) -> dict[str, Any]:
    if path.stat().st_size > MAX_YAML_BYTES:
        raise UserError(f"{path} is larger than the limit of {MAX_YAML_BYTES // 1024} KiB.")
    try:
        with path.open("rb") as file:
            data = yaml.load(file, _StrictLoader) or {}
    except (yaml.YAMLError, ValueError) as error:
        raise UserError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None
    if not isinstance(data, dict):
        raise UserError(f"{path} must hold `key: value` lines.")
    return data
