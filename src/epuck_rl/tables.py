"""CSV files as people and spreadsheets save them, and as spreadsheets can safely open them."""

import csv
import io
import itertools
import math
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from epuck_rl.errors import InputError
from epuck_rl.files import read_text, replacing

MAX_BYTES = 100_000_000
MAX_TITLE_ROWS = 100
SEPARATORS = ",;\t|"

_UNIT = re.compile(r"[(\[].*")
_RULE = re.compile(r"[-=_:*`\s]*")
_NEEDLESS_DECIMALS = re.compile(r"^(-?\d+)[.,]00?$")
# By decimal mark: a number that can be read with it. The other mark then groups thousands.
_NUMBER = {
    mark: re.compile(
        rf"[-+]?(\d*|[1-9]\d{{0,2}}([{group}'\s]\d{{3}})+)([{mark}]\d*)?([eE][-+]?\d+)?"
    )
    for mark, group in (".,", ",.")
}


@dataclass(frozen=True)
class Table:
    """The wanted columns of a file. `rows` holds each entry's row number, as an editor shows it."""

    path: Path
    rows: list[int]
    columns: dict[str, list[str]]
    separator: str

    def __len__(self) -> int:
        return len(self.rows)

    def __contains__(self, name: str) -> bool:
        """Whether the column is there, with something in it."""
        return any(self.columns.get(name, ()))

    def error(self, index: int, cause: str) -> InputError:
        return InputError(f"{self.path}: row {self.rows[index]}: {cause}")

    def text(self, name: str) -> list[str]:
        """A column in which every cell is filled. `columns[name]` allows empty ones."""
        cells = self.columns[name]
        if "" in cells:
            raise self.error(cells.index(""), f"{name} is empty")
        return cells

    def labels(self, name: str) -> list[str]:
        """A column of names, which may be empty. A spreadsheet's 7.0 is the name 7."""
        plain = {cell: _NEEDLESS_DECIMALS.sub(r"\1", cell) for cell in set(self.columns[name])}
        return [plain[cell] for cell in self.columns[name]]

    def numbers(self, name: str) -> np.ndarray:
        """A column of finite numbers, written with a decimal point or a decimal comma."""
        cells = self.text(name)
        # Among decimal commas, 1.234 is more than a thousand.
        mark = self._decimal_mark(name) if self._has_commas() else "."
        try:
            values = np.array(cells if mark == "." else [_plain(c, mark) for c in cells], float)
        except ValueError:
            values = np.array([_number(cell, mark) for cell in cells])
        for index in np.flatnonzero(~np.isfinite(values))[:1]:
            raise self.error(index, f"{name} is {cells[index]!r:.40}, which is not a number")
        return values

    def _has_commas(self) -> bool:
        return any("," in "".join(cells) for cells in self.columns.values())

    def _decimal_mark(self, name: str) -> str:
        """The mark that the first telling number shows, in this column or else in another."""
        unclear = None
        for column in dict.fromkeys([name, *self.columns]):
            for index, cell in enumerate(self.columns[column]):
                marks = [mark for mark in _NUMBER if _plain(cell, mark)]
                if len(marks) == 1:
                    return marks[0]
                if marks and "," in cell and column == name and unclear is None:
                    unclear = index
        if unclear is None:
            return "."
        if self.separator == ";":  # which spreadsheets choose because the comma is taken
            return ","
        cause = "the comma could mark decimals or thousands; write it with a decimal point"
        raise self.error(unclear, f"{name} is {self.columns[name][unclear]!r}: {cause}")


def _plain(cell: str, mark: str) -> str:
    """The number as Python writes it, or nothing if it cannot be read with this decimal mark."""
    cell = cell.replace("\N{MINUS SIGN}", "-")
    if not _NUMBER[mark].fullmatch(cell):
        return ""
    return re.sub(rf"[^-+eE\d{mark}]", "", cell).replace(",", ".")


def _number(cell: str, mark: str) -> float:
    try:
        return float(_plain(cell, mark))
    except ValueError:
        return math.nan


def read_table(
    path: Path,
    required: Sequence[str],
    optional: Sequence[str] = (),
    aliases: Mapping[str, str] | None = None,
) -> Table:
    """Read the named columns; others are ignored. `aliases` maps other headings to these names.

    Names are lower case with underscores: `Due Time (s)` heads the column `due_time`. The header is
    the first row that has every required name. Empty rows, rules and `#` comments are passed over.
    """
    file = io.StringIO(unicodedata.normalize("NFC", read_text(path, MAX_BYTES)))
    try:
        separator, skipped, header = _find_header(file, path, required, aliases or {})
        for name in (*required, *optional):
            if header.count(name) > 1:
                raise InputError(f"{path}: row {skipped}: more than one column is {name!r}")
        wanted = {name: header.index(name) for name in (*required, *optional) if name in header}
        table = Table(path, [], {name: [] for name in wanted}, separator)
        _read_rows(file, table, header, wanted, skipped)
    except csv.Error as error:
        raise InputError(f"{path}: not a CSV file: {error}") from None
    if not table.rows:
        raise InputError(f"{path}: no rows below the header")
    return table


def _heading(cell: str) -> str:
    return "_".join(re.findall(r"[^\W_]+", _UNIT.sub("", cell).lower()))


def _find_header(
    file: io.StringIO, path: Path, required: Sequence[str], aliases: Mapping[str, str]
) -> tuple[str, int, list[str]]:
    """The separator, the header's row number and its names. The file is left just below it."""
    missing = list(required)
    for row, line in enumerate(itertools.islice(file, MAX_TITLE_ROWS), 1):
        splits = [next(csv.reader([line], delimiter=s, skipinitialspace=True)) for s in SEPARATORS]
        cells, separator = max(zip(splits, SEPARATORS, strict=True), key=lambda s: len(s[0]))
        names = [_heading(cell) for cell in cells]
        names = [name if aliases.get(name) in names else aliases.get(name, name) for name in names]
        missing = min(missing, [name for name in required if name not in names], key=len)
        if not missing:
            return separator, row, names
    needed = ", ".join(required)
    raise InputError(f"{path}: no column {missing[0]!r}; a header row must name {needed}")


def _read_rows(
    file: io.StringIO, table: Table, header: list[str], wanted: dict[str, int], skipped: int
) -> None:
    reader = csv.reader(file, delimiter=table.separator, skipinitialspace=True)
    width = len(header)
    targets = [(table.columns[name].append, index) for name, index in wanted.items()]
    for cells in reader:
        row = skipped + reader.line_num
        if _RULE.fullmatch("".join(cells)) or _is_comment(cells):
            continue
        if "".join(cells[width:]).strip():
            hint = "; quote a cell that has a comma in it" if table.separator == "," else ""
            raise InputError(f"{table.path}: row {row}: more cells than the header has{hint}")
        if cells[0].lower() == header[0] and [_heading(cell) for cell in cells] == header:
            continue  # files joined end to end
        cells += [""] * (width - len(cells))
        table.rows.append(row)
        for append, index in targets:
            append(cells[index].strip())


def _is_comment(cells: list[str]) -> bool:
    """`# a remark` is one, and a row that begins with the label `#12` is not."""
    return cells[0].startswith("#") and (cells[0][1:2] in ("", " ") or not any(cells[1:]))


def write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with replacing(path) as file:
        file.write(table_text(header, rows).encode())


def table_text(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """CSV in which no text can become a formula: such text gets a leading apostrophe."""
    text = io.StringIO()
    csv.writer(text).writerows(map(_harmless, row) for row in itertools.chain([header], rows))
    return text.getvalue().replace("\r\n", "\n")


def _harmless(cell: object) -> object:
    if not isinstance(cell, str) or _NUMBER["."].fullmatch(cell):
        return cell
    risky = cell.startswith(("\t", "\r")) or cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if risky else cell
