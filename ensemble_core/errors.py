"""The exception type for invalid input."""

from typing import Literal

type ReadOptionName = Literal["encoding", "separator", "header_row", "sheet"]


class InputError(ValueError):
    """Invalid input. The message, which is shown to the user, names the cause and the remedy.

    Parameters
    ----------
    message : str
    option : {"encoding", "separator", "header_row", "sheet"}, optional
        The option of `read_table` that may fix the error, if there is one.
    """

    def __init__(self, message: str, option: ReadOptionName | None = None) -> None:
        super().__init__(message)
        self.option = option


class RefitRequiredError(InputError):
    """The request needs a refit or the training samples, which an imported model lacks."""
