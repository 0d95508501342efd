"""Collect user-facing notes on the assumptions made while reading a table."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from ensemble_core.formatting.text import format_count, format_list

_MAX_QUOTE_LENGTH = 50


def quote_text(text: object) -> str:
    """Return `text` on one line in double quotes, truncated after 50 characters."""
    line = " ".join(str(text).split())
    return f'"{line[:_MAX_QUOTE_LENGTH]}…"' if len(line) > _MAX_QUOTE_LENGTH else f'"{line}"'


@dataclass
class _ColumnNote:
    """The values accumulated for one template. The dicts are used as ordered sets."""

    columns: dict[str, None] = field(default_factory=dict)
    examples: dict[str, None] = field(default_factory=dict)
    cell_count: int = 0


class Notes:
    """A collector of notes. Columns that share a message template are reported in one note."""

    def __init__(self, messages: Iterable[str] = ()) -> None:
        self._messages = list(messages)
        self._column_notes: dict[str, _ColumnNote] = {}

    def add_message(self, message: str) -> None:
        """Add a complete `message`."""
        self._messages.append(message)

    def add_column_note(
        self, column: str, template: str, examples: Iterable[str] = (), cell_count: int = 0
    ) -> None:
        """Add `column` to the note that `template` identifies.

        Parameters
        ----------
        column : str
            Name of the affected column.
        template : str
            Format string that may contain `{columns}`, `{examples}` and `{cells}`.
        examples : iterable of str
            Values to add to `{examples}`. Duplicates are dropped.
        cell_count : int
            Number of affected cells, added to the total in `{cells}`.
        """
        note = self._column_notes.setdefault(template, _ColumnNote())
        note.columns[column] = None
        note.examples.update(dict.fromkeys(examples))
        note.cell_count += cell_count

    def format_messages(self) -> tuple[str, ...]:
        """Return the complete messages, followed by one formatted note per template."""
        grouped = (
            template.format(
                columns=format_list(map(quote_text, note.columns)),
                examples=format_list(map(quote_text, note.examples)),
                cells=format_count(note.cell_count, "cell"),
            )
            for template, note in self._column_notes.items()
        )
        return (*self._messages, *grouped)
