"""Files that people type: their text, and their rows as CSV or JSON Lines. Every refusal names the file and line."""

import csv
import difflib
import io
import json
import re
from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from fpl_core.errors import UserError

MAX_TABLE_BYTES = 64 * 2**20
MAX_ROWS = 200_000
MAX_LINES = 2_000_000
"""A spreadsheet may save a million empty rows."""
MAX_LINE_CHARS = 100_000
HEADER_WITHIN_LINES = 50

Row = dict[str, Any]
Rows = list[tuple[int, Row]]
"""Each with its line's number."""


def read_text(path: Path, most_bytes: int) -> str:
    """UTF-8 or, as Excel's "Unicode text" and PowerShell save it, UTF-16. Line ends are left as they are."""
    with path.open("rb") as file:
        data = file.read(most_bytes + 1)
    if len(data) > most_bytes:
        limit = f"{most_bytes >> 20} MiB" if most_bytes >> 20 else f"{most_bytes >> 10} KiB"
        raise UserError(f"{path} is larger than the limit of {limit}. Shorten or split it.")
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError:
        raise UserError(f'{path} is not UTF-8 text. Save it as UTF-8; a spreadsheet calls that "CSV UTF-8".') from None


def column_name(text: str) -> str:
    return "_".join(re.findall(r"[^\W_]+", text.lower()))


def _lines(path: Path) -> Iterator[str]:
    text = read_text(path, MAX_TABLE_BYTES)
    for number, line in enumerate(io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8", newline=""), start=1):
        if number > MAX_LINES:
            raise UserError(f"{path} has more than the limit of {MAX_LINES:,} lines. Split it.")
        if len(line) > MAX_LINE_CHARS:
            raise UserError(f"{path}, line {number} is longer than {MAX_LINE_CHARS:,} characters. Put a row on a line.")
        yield line


def _limited(path: Path, rows: Iterable[tuple[int, Row]]) -> Rows:
    if len(kept := list(islice(rows, MAX_ROWS + 1))) > MAX_ROWS:
        raise UserError(f"{path} has more than the limit of {MAX_ROWS:,} rows. Split it.")
    return kept


def csv_rows(path: Path, required: Collection[str], known: Collection[str]) -> Rows:
    """The cells that are not empty. The header is the first line that, with some separator, has `required`."""
    lines = _lines(path)
    headers = (
        (number, separator, columns)
        for number, line in enumerate(islice(lines, HEADER_WITHIN_LINES), start=1)
        for separator in ",;\t|"
        if set(required) <= set(columns := list(map(column_name, _cells(line, separator))))
    )
    if not (found := next(headers, None)):
        raise UserError(f"{path} has no header line with the columns {', '.join(required)}.")
    start, separator, header = found
    if twice := next((column for column in known if header.count(column) > 1), None):
        raise UserError(f"{path}, line {start}: the column {twice} is there twice.")
    reader = csv.reader(lines, delimiter=separator, strict=True)
    ignored: set[str] = set()

    def rows() -> Iterator[tuple[int, Row]]:
        for cells in filter(any, reader):
            line = start + reader.line_num
            if any(cell.strip() for cell in cells[len(header) :]):
                raise UserError(f'{path}, line {line}: more cells than columns. Quote text that holds "{separator}".')
            row = {key: cell for key, cell in zip(header, cells, strict=False) if cell.strip()}
            if row and not all(column_name(row.get(column, "")) == column for column in required):
                yield line, _known(path, row, known, ignored)

    try:
        return _limited(path, rows())
    except csv.Error as error:
        raise UserError(f"{path}, line {start + reader.line_num}: {error}. Check its quotes.") from None


def _cells(line: str, separator: str) -> list[str]:
    return next(csv.reader([line.replace("\0", "")], delimiter=separator), [])


def json_rows(path: Path, known: Collection[str]) -> Rows:
    """The values that are not null or empty."""
    ignored: set[str] = set()

    def rows() -> Iterator[tuple[int, Row]]:
        for line, content in enumerate(_lines(path), start=1):
            if content := content.strip().lstrip("\ufeff"):  # Files that were joined have a mark at each seam.
                try:
                    row = json.loads(content, object_pairs_hook=_filled)
                except (ValueError, RecursionError) as error:
                    reason = getattr(error, "msg", error)
                    raise UserError(f"{path}, line {line} is not JSON ({reason}). Mend or remove it.") from None
                if not isinstance(row, dict):
                    raise UserError(f"{path}, line {line} must be one JSON object.")
                yield line, _known(path, row, known, ignored)

    return _limited(path, rows())


def _filled(pairs: list[tuple[str, Any]]) -> Row:
    row: Row = {}
    for key, value in pairs:
        if value not in (None, ""):
            if (column := column_name(key)) and column in row:
                raise ValueError(f'it gives "{key}" twice')
            row[column] = value
    return row


def _known(path: Path, row: Row, known: Collection[str], ignored: set[str]) -> Row:
    """Other columns are welcome, but a misspelt one would lose its values without a word."""
    for column in row.keys() - known - ignored:
        ignored.add(column)
        if meant := difflib.get_close_matches(column, set(known) - row.keys(), n=1, cutoff=0.85):
            raise UserError(f'{path}: is the column "{column}" meant as {meant[0]}? Rename it, one way or the other.')
    return {column: value for column, value in row.items() if column in known}
