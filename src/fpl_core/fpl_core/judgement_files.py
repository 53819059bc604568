"""Judgements as CSV or JSON Lines, for spreadsheets and other tools."""

import csv
import io
import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from uuid import NAMESPACE_OID, UUID, uuid5

from pydantic_core import from_json

from fpl_core.documents import parse
from fpl_core.episode import EpisodeInfo
from fpl_core.errors import UserError, choices
from fpl_core.judgement import Judgement
from fpl_core.project import Project
from fpl_core.store.files import write_whole

REQUIRED = ("episode_a", "episode_b", "axis", "winner")
PROVENANCE = ("annotator", "method", "created", "selection", "seconds")
COLUMNS = (*REQUIRED, *PROVENANCE, "start_a", "end_a", "start_b", "end_b", "id", "revision")
MAX_BYTES = 256 * 2**20
HEADER_WITHIN_LINES = 50
_WINNERS = {"a": "a", "b": "b", "tie": "tie", "equal": "tie", "skip": "skip"}
_LOOKS_LIKE_A_FORMULA = re.compile(r"'*[=+\-@\t\r]")

Row = dict[str, Any]


def _is_csv(path: Path) -> bool:
    if path.suffix.lower() not in (".csv", ".tsv", ".jsonl"):
        raise UserError(f"{path} must end in .csv, .tsv or .jsonl.")
    return path.suffix.lower() != ".jsonl"


def export_judgements(project: Project, path: Path) -> int:
    is_csv, rows = _is_csv(path), [_to_row(judgement) for judgement in project.judgements.all()]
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
    is_csv = _is_csv(path)
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"{path} is larger than the limit of {MAX_BYTES >> 20} MiB. Split it.")
    try:
        text = path.read_bytes().decode("utf-8-sig")
    except UnicodeDecodeError:
        raise UserError(f'{path} is not UTF-8 text. Save it as "CSV UTF-8".') from None
    episodes = _EpisodeNames(project.episodes.infos())
    # Earlier revisions count as known, so that importing a file again brings back nothing that was undone.
    stored: dict[tuple[UUID, int], set[str]] = defaultdict(set)
    for judgement in project.judgements.journal().news():
        stored[judgement.id, judgement.revision].add(_content(judgement))
    repeats: Counter[str] = Counter()
    new, known = [], 0
    for line, row in _csv_rows(path, text) if is_csv else _json_rows(path, text):
        where = f"{path}, line {line}"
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
    project.judgements.add(new)
    return len(new), known


def _content(judgement: Judgement) -> str:
    j = judgement
    return json.dumps([j.clip_a, j.clip_b, j.axis.strip().casefold(), j.winner, j.annotator, j.method])


def _column(name: str) -> str:
    return "_".join(re.findall(r"[a-z0-9]+", name.lower()))


def _csv_rows(path: Path, text: str) -> Iterator[tuple[int, Row]]:
    """The header is the first line that, with some separator, has the required columns."""
    lines = io.StringIO(text, newline="").readlines()
    headers = (
        (number, separator, columns)
        for number, line in enumerate(lines[:HEADER_WITHIN_LINES], start=1)
        for separator in ",;\t|"
        if set(REQUIRED) <= set(columns := [_column(cell) for cell in line.split(separator)])
    )
    if not (found := next(headers, None)):
        raise UserError(f"{path} has no header line with the columns {', '.join(REQUIRED)}.")
    start, separator, header = found
    if twice := next((column for column in COLUMNS if header.count(column) > 1), None):
        raise UserError(f"{path}, line {start}: the column {twice} is there twice.")
    reader = csv.reader(lines[start:], delimiter=separator, strict=True)
    try:
        for cells in reader:
            line = start + reader.line_num
            if any(cell.strip() for cell in cells[len(header) :]):
                raise UserError(f'{path}, line {line}: more cells than columns. Quote text that holds "{separator}".')
            row = {key: _from_text(cell) for key, cell in zip(header, cells, strict=False) if cell.strip()}
            if row and [_column(cell) for cell in cells] != header:
                yield line, row
    except csv.Error as error:
        raise UserError(f"{path}, line {start + reader.line_num}: {error}.") from None


def _json_rows(path: Path, text: str) -> Iterator[tuple[int, Row]]:
    for line, content in enumerate(text.split("\n"), start=1):
        if content.strip():
            try:
                row = from_json(content)
            except ValueError as error:
                raise UserError(f"{path}, line {line} is not JSON: {error}.") from None
            if not isinstance(row, dict):
                raise UserError(f"{path}, line {line} must be one JSON object.")
            yield line, {_column(key): value for key, value in row.items() if value not in (None, "")}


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
    text = {column: str(row[column]).strip() for column in COLUMNS if column in row}
    if text["winner"].lower() not in _WINNERS:
        raise UserError(f'{where}: the winner cannot be "{text["winner"]}". Write a, b, tie or skip.')
    fields: Row = {column: text[column] for column in (*PROVENANCE, "id", "revision") if column in text}
    if "seconds" in text:
        fields["seconds"] = text["seconds"].replace(",", ".")
    fields |= {"axis": row["axis"], "winner": _WINNERS[text["winner"].lower()]}
    fields["method"] = text.get("method", "person").lower()
    infos = [episodes.find(text[f"episode_{side}"], where) for side in "ab"]
    for side, info in zip("ab", infos, strict=True):
        fields[f"episode_{side}"] = info.id
        if span := [text[column].replace(",", ".") for column in (f"start_{side}", f"end_{side}") if column in text]:
            fields[f"span_{side}"] = span
    judgement = parse(Judgement, fields, where)
    for info, part in zip(infos, (judgement.span_a, judgement.span_b), strict=True):
        if part and part[0] > info.duration_s:
            raise UserError(f"{where}: {info.id} ends at {info.duration_s:.1f} s, before {part[0]} s.")
    return judgement
