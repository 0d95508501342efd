"""Format a result as a table with sentences, for a terminal and for a notebook."""

import html
from collections.abc import Iterable

import pandas as pd


class FrameDisplay:
    """A mixin that displays a result as its `frame`, followed by the sentences of `_summarize`.

    A dataclass that uses it must pass `repr=False`, or its generated `__repr__` takes precedence.
    """

    def _summarize(self) -> Iterable[str]:
        return ()

    def _get_frame(self) -> pd.DataFrame:
        return self.frame  # type: ignore[attr-defined]  # a field or a property of the subclass

    def __repr__(self) -> str:
        return "\n".join([repr(self._get_frame()), *self._summarize()])

    def _repr_html_(self) -> str | None:
        # pandas escapes the cells and truncates a long frame. It returns None if HTML is disabled.
        table = self._get_frame()._repr_html_()
        return table and table + "".join(f"<p>{html.escape(s)}</p>" for s in self._summarize())
