"""Time the first view and every control of each page, through a running server."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from streamlit.proto.WidgetStates_pb2 import WidgetState

from pages.widgets.navigation import HOME_PAGE
from tests.support.harness import Server
from tests.support.websocket_client import DashboardClient, RoundTrip, get_widget_options

_WIDGET_TYPES = ("button_group", "selectbox", "slider", "number_input", "checkbox", "multiselect")
# These select the input, the family or the section, which the callers iterate over.
_EXCLUDED_LABELS = ("Data set", "Target", "Model", "Section")
# The Tree page's split threshold has the same label as the sidebar's decision threshold.
_SPLIT_THRESHOLD_WIDGET = ("number_input", "Threshold")


@dataclass(frozen=True)
class Timing:
    """The latency of one interaction."""

    location: str  # "page / section: control"
    seconds: float
    used_worker: bool  # whether a worker process ran a job
    is_first_view: bool


def time_pages(server: Server, client: DashboardClient, pages: Sequence[str]) -> Iterator[Timing]:
    """Yield the timings of every section, widget, expander and button of `pages`.

    A control that several pages share is timed once, on the first page that has it.
    """
    seen_labels = set(_EXCLUDED_LABELS)
    for page in pages:
        open_page = partial(client.open, "" if page == HOME_PAGE else page)
        yield _time_request(server, page, open_page, is_first_view=True)
        tabs = [group for group in client.get_elements("button_group") if group.label == "Section"]
        sections = get_widget_options(tabs[0]) if tabs else [""]
        for index, section in enumerate(sections):
            location = f"{page} / {section}".strip(" /").replace("\\", "")
            if index:
                open_section = partial(client.set, "Section", section)
                yield _time_request(server, location, open_section, is_first_view=True)
            yield from _time_widgets(server, client, location, seen_labels)
            yield from _time_expanders(server, client, location, seen_labels)
            yield from _time_buttons(server, client, location, seen_labels)
        if tabs:
            client.set("Section", sections[0])


def _time_widgets(
    server: Server, client: DashboardClient, location: str, seen_labels: set[str]
) -> Iterator[Timing]:
    """Time one change of each enabled widget that is not in `seen_labels`, then revert it."""
    widgets = [
        (widget_type, widget)
        for widget_type in _WIDGET_TYPES
        for widget in client.get_elements(widget_type)
    ]
    for widget_type, widget in widgets:
        is_split_threshold = (widget_type, widget.label) == _SPLIT_THRESHOLD_WIDGET
        label = "Split threshold" if is_split_threshold else widget.label
        if label in seen_labels or widget.disabled or widget.id not in client.set_by_app:
            continue
        new_value, old_value = _get_new_and_old_values(widget_type, client.set_by_app[widget.id])
        seen_labels.add(label)
        if is_split_threshold:
            set_value = partial(_set_number_input_by_id, client, widget.id)
        else:
            set_value = partial(client.set, label)
        with suppress(LookupError):  # an earlier change removed this widget
            yield _time_request(server, f"{location}: {label}", partial(set_value, new_value))
            set_value(_get_renamed_option(old_value, widget, client.find(widget.label)[1]))


def _time_expanders(
    server: Server, client: DashboardClient, location: str, seen_labels: set[str]
) -> Iterator[Timing]:
    for label in sorted(client.drawers.keys() - seen_labels):
        seen_labels.add(label)
        yield _time_request(server, f"{location}: {label}", partial(client.open_expander, label))
        client.close_expander(label)


def _time_buttons(
    server: Server, client: DashboardClient, location: str, seen_labels: set[str]
) -> Iterator[Timing]:
    for button in client.get_elements("button"):
        if button.label in seen_labels or button.disabled:
            continue
        seen_labels.add(label := button.label)
        # LookupError means that an earlier click removed this button.
        with suppress(LookupError), client.restore_state_on_exit():
            yield _time_request(server, f"{location}: {label}", partial(client.click, label))


def _set_number_input_by_id(client: DashboardClient, widget_id: str, value: float) -> RoundTrip:
    """Set a number input whose label is not unique, which `client.set` cannot address."""
    return client.rerun("", WidgetState(id=widget_id, double_value=value))


def _get_renamed_option(value: Any, old_widget: Any, new_widget: Any) -> Any:
    """Return the label that `new_widget` gives to the option `value` of `old_widget`.

    A change can rename an option: "Row 1 (detected)" becomes "Automatic".
    """
    old_options, new_options = get_widget_options(old_widget), get_widget_options(new_widget)
    is_renamed = value in old_options and value not in new_options
    return new_options[old_options.index(value)] if is_renamed else value


def _get_new_and_old_values(widget_type: str, widget: Any) -> tuple[Any, Any]:
    """Return a value adjacent to the current value of `widget`, and the current value."""
    if widget_type == "checkbox":
        return not widget.value, widget.value
    if widget_type == "multiselect":
        selected = list(widget.raw_values)
        return selected[:-1] if selected else get_widget_options(widget)[-1:], selected
    if options := get_widget_options(widget):
        raw_value = widget.raw_values if widget_type == "button_group" else widget.raw_value
        current = raw_value if isinstance(raw_value, str) else next(iter(raw_value), "")
        index = options.index(current) if current in options else 0
        return options[index - 1 if index else min(1, len(options) - 1)], options[index]
    current = widget.value[0] if widget_type == "slider" and widget.value else widget.value
    decremented = current - widget.step
    return (decremented if decremented >= widget.min else current + widget.step), current


def _time_request(
    server: Server,
    location: str,
    send_request: Callable[[], RoundTrip],
    is_first_view: bool = False,
) -> Timing:
    server.wait_for_idle(0.04)
    start_cpu_seconds = server.get_cpu_seconds(workers_only=True)
    start_processes = server.list_processes()
    round_trip = send_request()
    worker_seconds = server.get_cpu_seconds(workers_only=True) - start_cpu_seconds
    # A worker is replaced after a large fit, which drops its CPU time from the total.
    used_worker = (
        worker_seconds > round_trip.seconds / 5 or server.list_processes() != start_processes
    )
    return Timing(location, round_trip.seconds, used_worker, is_first_view)
