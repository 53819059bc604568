"""Validated YAML and JSON files, with errors that name the file and the key."""

import re
from codecs import BOM_UTF8
from datetime import datetime, timezone
from pathlib import Path
from typing import Any, TypeVar, get_args

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic_core import from_json

from fpl_core.errors import UserError, choices
from fpl_core.typed_files import read_text

MAX_YAML_BYTES = 256 * 1024
MAX_YAML_DEPTH = 32
_NUMBER = re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?", re.ASCII)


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
        return parse(kind, from_json(path.read_bytes().removeprefix(BOM_UTF8)), path)
    except ValueError as error:
        raise UserError(f"{path} is damaged ({error}). Restore it from another copy of the project.") from None


class _StrictLoader(yaml.BaseLoader):
    """A repeated key would silently replace a limit, and aliases can expand without bound.

    A value is a decimal number, nothing, or text. YAML 1.1 would read `030` as 24, `1:30` as 90 and `off` as 0.
    """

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

    def construct_scalar(self, node: Any) -> Any:
        if node.style is None:
            if node.value in ("", "~", "null", "Null", "NULL"):
                return None
            if number := _NUMBER.fullmatch(node.value):
                return int(node.value) if number[0].lstrip("+-").isdigit() else float(node.value)
        return node.value

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        mapping = {}
        for key, value in node.value:
            line = key.start_mark.line + 1
            if not isinstance(key.value, str):
                raise yaml.YAMLError(f"line {line} has a list or mapping where a key belongs")
            if key.value in mapping:
                raise yaml.YAMLError(f'line {line} repeats the key "{key.value}"')
            if node.flow_style and key.value.isdigit() and value.value == "":
                raise yaml.YAMLError(f"line {line} has a decimal comma; write a point")
            mapping[key.value] = self.construct_object(value, deep)
        return mapping


def read_yaml(path: Path) -> dict[str, Any]:
    try:
        data = yaml.load(read_text(path, MAX_YAML_BYTES), _StrictLoader) or {}
    except (yaml.YAMLError, ValueError) as error:
        raise UserError(f"{path} is not valid YAML: {_reason(error)}.") from None
    if not isinstance(data, dict):
        raise UserError(f"{path} must hold `key: value` lines.")
    return data


def _reason(error: Exception) -> str:
    if not isinstance(error, yaml.MarkedYAMLError) or not (mark := error.problem_mark):
        return str(error).splitlines()[0]
    cure = 'Indent with spaces, and put text that holds ": " in quotes'
    return f"line {mark.line + 1}, column {mark.column + 1}: {error.problem}. {cure}"
