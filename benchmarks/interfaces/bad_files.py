"""Every file that people type, as it is really saved and as it goes wrong. Each is read right or refused in a line."""

import json
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.interfaces.projects import episode
from benchmarks.interfaces.running import cap, forked
from fpl_bringup.running.parameter_file import check_parameter_file
from fpl_core.documents import read_yaml
from fpl_core.errors import UserError
from fpl_core.judging.judgement_files import import_judgements
from fpl_core.pictures.previews import to_mp4
from fpl_core.project import Project
from fpl_reward.progress.bench import read_bench
from fpl_reward.progress.prompt import find_prompt

MORE_MB, CPU_S = 1024, 20
Form = Callable[[str], str | bytes]

SAVED: dict[str, Form] = {
    "Windows line ends": lambda text: text.replace("\n", "\r\n"),
    "old Mac line ends": lambda text: text.replace("\n", "\r"),
    "a byte order mark": lambda text: text.encode("utf-8-sig"),
    "no last line end": str.rstrip,
    "empty lines around": lambda text: f"\n\n{text}\n \n",
}
"""These must give what the clean file gives."""
DOUBTFUL: dict[str, Form] = {
    "UTF-16": lambda text: text.encode("utf-16"),
    "Windows-1252": lambda text: text.encode("cp1252", "replace"),
    "zeros after a crash": lambda text: text + "\0" * 4096 + "é" * 9000,
    "a workbook": lambda _: b"PK\x03\x04" + np.random.default_rng(0).bytes(9000),
    "100 MB": lambda text: text.encode() * (10**8 // len(text)),
}
"""These must give the same or be refused."""
NESTED: dict[str, Form] = {
    "deep nesting": lambda _: "[" * 50_000,
    "a huge number": lambda _: '{"a": ' + "9" * 9000 + "}",
}


def _with(old: str, new: str) -> Form:
    return lambda text: text.replace(old, new)


YAML: dict[str, Form] = NESTED | {
    "tabs": _with("  ", "\t"),
    "no-break spaces": _with("  ", "\xa0\xa0"),
    "twice over": lambda text: text + text,
    "two documents": lambda text: f"{text}---\n{text}",
    "an alias bomb": lambda _: "k0: &k0 [x]\n" + "".join(f"k{n + 1}: &k{n + 1} [*k{n}, *k{n}]\n" for n in range(40)),
    "a list as a key": lambda text: text + "[a]: 1\n",
    "a tag": lambda text: text + "x: !!timestamp soon\n",
}
JSON_LINES: dict[str, Form] = NESTED | {
    "an array": lambda text: json.dumps([json.loads(line) for line in text.splitlines()], indent=1),
    "Python's quotes": _with('"', "'"),
    "cut off": lambda text: text[:-9],
}


@dataclass(frozen=True, slots=True)
class Kind:
    name: str
    clean: str
    read: Callable[[Project, Path], object]
    saved: dict[str, Form] = field(default_factory=dict)
    doubtful: dict[str, Form] = field(default_factory=dict)


def _settings(project: Project, _: Path) -> object:
    opened = Project.open(project.root)
    return opened.settings, opened.robot("droid")


def _judgements(project: Project, path: Path) -> object:
    shutil.rmtree(project.judgements.folder, ignore_errors=True)
    import_judgements(project, path)
    return sorted((j.pair, j.axis, j.lead, j.annotator, j.created, j.seconds) for j in project.judgements.all())


def _parameters(_: Project, path: Path) -> object:
    check_parameter_file(path, "lab")
    return read_yaml(path)


KINDS = (
    Kind(
        "fpl.yaml",
        "task: café\nprofiles:\n  brisk: {speed: 1.5, care: p20}\nobjects:\n  laptop: [0.55, 0.1, 0.02]\n"
        "robots:\n  droid:\n    envelope:\n      max_force: 20\n",
        _settings,
        {"a leading zero": _with(": 20", ": 020"), "an exponent": _with("0.02", "2e-2"), "---": "---\n".__add__},
        YAML
        | {
            "a decimal comma": _with("1.5", "1,5"),
            "decimal commas in a place": _with("0.55, 0.1, 0.02", "0,55, 0,1, 0,02"),
            "a limit that is off": _with(": 20", ": on"),
            "a limit with a colon": _with(": 20", ": 1:20"),
            "a unit": _with(": 20", ": 20 N"),
            "millimetres": _with("0.55", "550"),
            "a lost indent": _with("      max", "    max"),
            "a misspelt robot": _with("droid", "driod"),
        },
    ),
    Kind(
        "labels.csv",
        "episode_a,episode_b,axis,winner,annotator,seconds,created\n"
        "e0,e1,café,a,script,1.5,2026-01-02T03:04:05\ne1,e0,speed,tie,other script,2,2026-01-02T03:04:06\n",
        _judgements,
        {
            "semicolons and decimal commas": lambda text: text.replace(",", ";").replace("1.5", "1,5"),
            "Excel's Unicode text": lambda text: text.replace(",", "\t").encode("utf-16"),
            "a title": "sep=,\nWeek 3,,,\n".__add__,
            "every cell quoted": partial(re.sub, r"([^,\n]+)", r'"\1"'),
            "a first column with a comma": partial(re.sub, r"(?m)^e", '"notes, if any",e'),
            "a million empty rows": lambda text: text + ",,,,,,\n" * 2**20,
        },
        {
            "a misspelt column": _with("annotator", "anotator"),
            "a date as a day number": _with("2026-01-02T03:04:05", "46024.128"),
            "a local date": _with("2026-01-02T03:04:05", "01/02/2026 03:04"),
            "an open quote": _with("café", '"café'),
            "a lost cell": _with("café,a,", "café,"),
            "a million rows": lambda text: text + "e0,e1,x,a\n" * 2**20,
            "nothing but line ends": lambda _: "\n" * 60_000_000,
            "one long line": lambda text: text + "," * 60_000_000,
        },
    ),
    Kind(
        "labels.jsonl",
        '{"episode_a": "e0", "episode_b": "e1", "axis": "café", "winner": "a", "annotator": "script", '
        '"start_a": 0, "end_a": 0.5, "created": "2026-01-02T03:04:05"}\n',
        _judgements,
        {"as a project stores it": _with('"start_a": 0, "end_a": 0.5', '"span_a": [0, 0.5]')},
        JSON_LINES
        | {
            "a key twice": _with("}", ', "winner": "b"}'),
            "a list of people": _with('"script"', '["script"]'),
            "half a character": _with("café", "\\ud800"),
        },
    ),
    Kind(
        "parameters.yaml",
        "/**/fpl_policy:\n  ros__parameters:\n    target.speed: 1.5\n"
        "/lab/fpl_reward:\n  ros__parameters:\n    live: true\n",
        _parameters,
        doubtful=YAML
        | {
            "a misspelt node": _with("policy", "polcy"),
            "no namespace": _with("/**/", ""),
            "one underscore": _with("__", "_"),
            "a misspelt parameter": _with("live", "lives"),
            "no value": _with("1.5", ""),
        },
    ),
    Kind(
        "prompt.txt", "Grade the café.\nReply with ANSWER: 1-5.\nTask: {task}\n", lambda _, f: find_prompt("", str(f))
    ),
    Kind(
        "metadata.jsonl",
        '{"file_name": "a.mp4", "task": "café", "reward": 1}\n{"file_name": "a.mp4", "task": "b", "reward": 5}\n',
        lambda _, path: read_bench(path.parent)[1],
        {"levels as pandas writes them": _with(": 5", ": 5.0")},
        JSON_LINES | {"a level twice": _with("5}", '5, "reward": 2}'), "true for a level": _with(": 5", ": true")},
    ),
)


def _judge(project: Project, kind: Kind, form: Form, may_refuse: bool) -> int:
    def read(content: str | bytes) -> object:
        (project.root / kind.name).write_bytes(content.encode() if isinstance(content, str) else content)
        return kind.read(project, project.root / kind.name)

    expected, content = read(kind.clean), form(kind.clean)
    cap(MORE_MB, CPU_S)
    with suppress(*[UserError] * may_refuse):
        if (found := read(content)) != expected:
            print(f"misread as {str(found)[:300]}")
            return 1
    return 0


def trials() -> Iterator[tuple[str, str]]:
    """Each file in each form, with what went wrong, if anything."""
    for kind in KINDS:
        with tempfile.TemporaryDirectory() as folder:
            project, rng = Project.create(Path(folder)), np.random.default_rng(0)
            for name in ("e0", "e1"):
                project.episodes.add(episode(name, rng))
            (project.root / "a.mp4").write_bytes(to_mp4(project.episodes.load("e0"), 16))
            for may_refuse, forms in enumerate((SAVED | kind.saved, DOUBTFUL | kind.doubtful)):
                for name, form in forms.items():
                    outcome = forked(partial(_judge, project, kind, form, bool(may_refuse)))
                    fault = f"status {outcome.status}: {outcome.output[-300:]}" if outcome.status else ""
                    yield f"{kind.name}, {name}", fault
