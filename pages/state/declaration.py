"""The types that declare a URL parameter, and the conversion of values to and from URL text."""

from collections.abc import Collection, Mapping
from copy import copy
from enum import Enum, auto
from typing import Any, Self

from ensemble_core.formatting.url_values import serialize_value

# Marks a default, bound or option list that depends on the data, the model or the section.
DYNAMIC: Any = object()


class Group(Enum):
    """What a URL parameter describes."""

    DATA = auto()  # defines the problem
    MODEL = auto()
    LESSON = auto()
    SECTION = auto()  # selects a page's tab
    VIEW = auto()
    INTERNAL = auto()  # not a setting of a view, so a lesson cannot set or hide it


class Change(Enum):
    """An event that resets the URL parameters whose values it invalidates."""

    DATA = auto()
    SHEET = auto()
    LAYOUT = auto()  # the separator or the header row, which renumber the rows and columns
    TARGET = auto()
    SPLIT_STRATEGY = auto()
    FEATURES = auto()
    FEATURE_INDICES = auto()  # of the model's features; only an upload's URL refers to them
    AXIS = auto()
    ROW = auto()
    DRAWING = auto()
    TREE = auto()
    NODE = auto()
    SPLIT_FEATURE = auto()
    COLUMN_ORDER = auto()
    PINS = auto()
    PENDING_UPLOAD = auto()
    RETRY_OPTION = auto()
    LESSON_PART = auto()
    LESSON_CLOSE = auto()


class UrlParameter[T](str):
    """The declaration of a URL parameter with values of type `T`. It is equal to its name.

    Parameters
    ----------
    name : str
    default : T, default=DYNAMIC
        The value if the parameter is absent or invalid.
    options : mapping, optional
        The plain-text label of each valid value. With a list as `default`, any subset is valid.
    low, high : T, optional
        The inclusive bounds of a number.
    group : Group, default=Group.VIEW
    reset_by : collection of Change
        The changes that reset it, in addition to `Change.DATA` and `Change.LESSON_PART`.
    kept_by : collection of Change
        Those of `Change.DATA` and `Change.LESSON_PART` that do not reset it.
    keeps_invalid : bool, default=False
        Whether an invalid value that the user set stays in the URL, because it may be valid on
        another page or for another model. Implied by `options` and by bounds.
    has_private_default : bool, default=False
        Whether the default is a cell value, which a link to an upload must omit.
    """

    def __new__(cls, name: str, *_args: Any, **_kwargs: Any) -> Self:
        return super().__new__(cls, name)

    def __init__(
        self,
        name: str,
        default: T = DYNAMIC,
        *,
        options: Mapping[Any, str] | None = None,
        low: T | None = None,
        high: T | None = None,
        group: Group = Group.VIEW,
        reset_by: Collection[Change] = (),
        kept_by: Collection[Change] = (),
        keeps_invalid: bool = False,
        has_private_default: bool = False,
    ) -> None:
        self.default = default
        self.options = options or {}
        self.low: Any = low
        self.high: Any = high
        self.group = group
        self.reset_by = {Change.DATA, Change.LESSON_PART, *reset_by}.difference(kept_by)
        self.keeps_invalid = keeps_invalid or options is not None or low is not None
        self.has_private_default = has_private_default

    def resolve(
        self,
        default: T = DYNAMIC,
        *,
        options: Mapping[Any, str] = DYNAMIC,
        low: T = DYNAMIC,
        high: T = DYNAMIC,
    ) -> Self:
        """Return a copy with the given attributes, which are usually declared as `DYNAMIC`."""
        resolved = copy(self)
        attributes = {"default": default, "options": options, "low": low, "high": high}
        vars(resolved).update(item for item in attributes.items() if item[1] is not DYNAMIC)
        return resolved

    def parse(self, text: str) -> Any:
        """Return the value of `text`. Raise ValueError or LookupError if it is invalid."""
        if self.low is not None:
            number_type: Any = type(self.default)
            if not self.low <= (number := number_type(text)) <= self.high:
                raise ValueError(text)
            return number
        values = {serialize_value(option): option for option in self.options}
        if isinstance(self.default, list):
            return [values[part] for part in dict.fromkeys(text.split(",")) if part]
        return values[text]

    def serialize(self, value: T) -> str:
        """Return `value` as URL text. The items of a list are separated by commas."""
        return ",".join(map(serialize_value, value if isinstance(value, list) else [value]))
