"""Charts that are too wide for a phone. Pages stack some; `style.css` scrolls others, by key."""

import streamlit as st

_MAX_TICK_COUNT = 15  # vertical tick labels that fit side by side


def is_phone() -> bool:
    """Return whether the User-Agent is a phone's. Streamlit does not report the viewport width."""
    user_agent = st.context.headers.get("User-Agent", "")
    return "Mobi" in user_agent and "iPad" not in user_agent


def get_stacked_chart_key(name: str) -> str:
    """Return the key of a chart that is stacked on a phone, and scrolls in other narrow windows."""
    return f"stacked-{name}" if is_phone() else name


def get_scrollable_chart_key(
    name: str, tick_count: int, max_tick_count: int = _MAX_TICK_COUNT
) -> str:
    """Return a key that makes the chart scroll on a phone if `tick_count` > `max_tick_count`."""
    return f"wide-{name}" if tick_count > max_tick_count else name


def set_initial_scroll(key: str, x_fraction: float) -> None:
    """Scroll the chart `key` so that `x_fraction` of its width is centered, in a narrow window.

    Scroll snapping applies for two seconds, after which the user can scroll freely.
    """
    animation_name = f"ee-open-at-{round(x_fraction * 1000)}"  # only a new name restarts it
    st.html(
        "<style>@media (max-width: 640px) {"
        f".st-key-{key} {{ animation: {animation_name} 2s; }}"
        f".st-key-{key}::after {{ margin-left: calc({x_fraction:.4f} * var(--scrolled)); }}"
        f"@keyframes {animation_name} {{ from, to {{ scroll-snap-type: x mandatory; }} }}"
        "}</style>"
    )
