"""Judgements as CSV or JSON Lines, for spreadsheets and other tools."""

import csv
import io
import json
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from uuid import NAMESPACE_OID, UUID, uuid5

from fpl_core.documents import parse
from fpl_core.episode import EpisodeInfo
from fpl_core.errors import UserError, choices
from fpl_core.judgement import Judgement
from fpl_core.progress import track
from fpl_core.project import Project
from fpl_core.store.files import write_whole
from fpl_core.typed_files import Row, csv_rows, json_rows

REQUIRED = ("episode_a", "episode_b", "axis", "winner")
PROVENANCE = ("annotator", "method", "created", "selection", "seconds")
COLUMNS = (*REQUIRED, *PROVENANCE, "start_a", "end_a", "start_b", "end_b", "id", "revision")
_IS_A_TIME = re.compile(r"\d{4}-\d\d-\d\d|\d{10}")
"""ISO 8601 or Unix time. A spreadsheet's 01/02 has two readings, and its day number would land in 1970."""
_AS_STORED = ("format", "span_a", "span_b", "undone")
"""What a file from another project's judgements/ has besides."""
_WINNERS = {"a": "a", "b": "b", "tie": "tie", "equal": "tie", "skip": "skip"}
_LOOKS_LIKE_A_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def _is_csv(path: Path) -> bool:
    if path.suffix.lower() not in (".csv", ".tsv", ".jsonl"):
        raise UserError(f"{path} must end in .csv, .tsv or .jsonl.")
    return path.suffix.lower() != ".jsonl"


def export_judgements(project: Project, path: Path) -> int:
    is_csv, rows = _is_csv(path), [_to_row(judgement) for judgement in project.judgements.all()]
    if path.is_file() and path.stat().st_size and not _is_held(project, path):
        raise UserError(f"{path} holds rows that this project lacks, and is not overwritten. Choose another name.")
    text = io.StringIO()
    if is_csv:
        writer = csv.DictWriter(text, COLUMNS, delimiter="\t" if path.suffix.lower() == ".tsv" else ",")
        writer.writeheader()
        writer.writerows({key: as_text(value) for key, value in row.items()} for row in rows)
    else:
        text.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
    # Excel reads a CSV file as UTF-8 only when it starts with the mark.
    write_whole(path, text.getvalue().encode("utf-8-sig" if is_csv and not text.getvalue().isascii() else "utf-8"))
    return len(rows)


def _is_held(project: Project, path: Path) -> bool:
    try:
        return not _news(project, path)[0]
    except UserError:
        return False


def _to_row(judgement: Judgement) -> Row:
    row = judgement.model_dump(mode="json", exclude_none=True)
    for side in "ab":
        row |= dict(zip((f"start_{side}", f"end_{side}"), row.get(f"span_{side}", ()), strict=False))
    return {column: row[column] for column in COLUMNS if column in row}


def as_text(cell: Any) -> Any:
    """An apostrophe keeps a spreadsheet from running the cell. `_from_text` takes it off again."""
    return f"'{cell}" if isinstance(cell, str) and _LOOKS_LIKE_A_FORMULA.match(cell) else cell


def _from_text(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _LOOKS_LIKE_A_FORMULA.match(cell) else cell


def import_judgements(project: Project, path: Path, annotator: str = "unknown") -> tuple[int, int]:
    """Add all of a file's new rows or, if any row is wrong, none. Returns how many were new, and how many known."""
    new, known = _news(project, path, annotator)
    project.judgements.add(new)
    return len(new), known


def _news(project: Project, path: Path, annotator: str = "unknown") -> tuple[list[Judgement], int]:
    is_csv = _is_csv(path)
    rows = csv_rows(path, REQUIRED, COLUMNS) if is_csv else json_rows(path, (*COLUMNS, *_AS_STORED))
    episodes = _EpisodeNames(project.episodes.infos())
    # Earlier revisions count as known, so that importing a file again brings back nothing that was undone.
    stored: dict[tuple[UUID, int], set[str]] = defaultdict(set)
    for judgement in project.judgements.journal().news():
        stored[judgement.id, judgement.revision].add(_content(judgement))
    repeats: Counter[str] = Counter()
    new, known = [], 0
    for line, row in track(rows, "Checking rows"):
        where, row = f"{path}, line {line}", {key: _from_text(cell) for key, cell in row.items()} if is_csv else row
        judgement = _to_judgement({"annotator": annotator} | row, episodes, where)
        content = _content(judgement)
        if "id" not in row:
            # An id that follows from the row makes a second import of it, on any machine, add nothing.
            repeats[content] += 1
            judgement = judgement.model_copy(update={"id": uuid5(NAMESPACE_OID, f"{content}{repeats[content]}")})
        if not (contents := stored[judgement.id, judgement.revision]):
            contents.add(content)
            new.append(judgement)
        elif content in contents:
            known += 1
        else:
            raise UserError(f"{where}: its id belongs to a different judgement. Clear the id to add the row as new.")
    return new, known


def _content(judgement: Judgement) -> str:
    j = judgement
    return json.dumps([j.clip_a, j.clip_b, j.axis.strip().casefold(), j.winner, j.annotator, j.method])


class _EpisodeNames:
    """An episode goes by its id, or by the name of the file that it was imported from."""

    def __init__(self, infos: Sequence[EpisodeInfo]) -> None:
        self._infos = {info.id: info for info in infos}
        self._aliases: dict[str, set[str]] = defaultdict(set)
        for info in infos:
            for alias in filter(None, (info.id, info.origin, Path(info.origin).stem)):
                self._aliases[alias.casefold()].add(info.id)

    def find(self, name: str, where: str) -> EpisodeInfo:
        matches = {name} if name in self._infos else self._aliases.get(name.casefold(), set())
        if len(matches) != 1:
            fault = "could be several episodes" if matches else "is not an episode of this project"
            raise UserError(f'{where}: "{name}" {fault}. ' + choices(name, sorted(matches) or self._infos, most=3))
        return self._infos[next(iter(matches))]


def _to_judgement(row: Row, episodes: _EpisodeNames, where: str) -> Judgement:
    if missing := next((column for column in REQUIRED if column not in row), None):
        raise UserError(f"{where}: {missing} is empty.")
    if odd := next((column for column in COLUMNS if isinstance(row.get(column), list | dict | bool)), None):
        raise UserError(f"{where}: {odd} must be one text or number.")
    text = {column: str(row[column]).strip() for column in COLUMNS if column in row}
    if text["winner"].lower() not in _WINNERS:
        raise UserError(f'{where}: the winner cannot be "{text["winner"]}". Write a, b, tie or skip.')
    fields: Row = {column: text[column] for column in (*PROVENANCE, "id", "revision") if column in text}
    if "seconds" in text:
        fields["seconds"] = text["seconds"].replace(",", ".")
    fields |= {"axis": row["axis"], "winner": _WINNERS[text["winner"].lower()]}
    fields |= {key: row[key] for key in _AS_STORED if row.get(key)}
    fields["method"] = text.get("method", "person").lower()
    infos = [episodes.find(text[f"episode_{side}"], where) for side in "ab"]
    for side, info in zip("ab", infos, strict=True):
        fields[f"episode_{side}"] = info.id
        if span := [text[column].replace(",", ".") for column in (f"start_{side}", f"end_{side}") if column in text]:
            if len(span) == 1:
                raise UserError(f"{where}: give both start_{side} and end_{side}, or neither.")
            fields[f"span_{side}"] = span
    if "created" in text and not _IS_A_TIME.match(text["created"]):
        raise UserError(f'{where}: created cannot be "{text["created"]}". Write it as 2026-01-31T09:30, or clear it.')
    judgement = parse(Judgement, fields, where)
    for info, part in zip(infos, (judgement.span_a, judgement.span_b), strict=True):
        if part and part[0] > info.duration_s:
            raise UserError(f"{where}: {info.id} ends at {info.duration_s:.1f} s, before {part[0]} s.")
    return judgement
