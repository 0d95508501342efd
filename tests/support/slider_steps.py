"""Playwright actions on Streamlit's sliders, for tests and benchmarks."""


def locate_position(page, label, position):
    """Return the (x, y) on screen of `position`: a value, or the index of an option."""
    return page.get_by_role("slider", name=label).last.evaluate(
        """(input, position) => {
          const track = input.parentElement.parentElement.parentElement.getBoundingClientRect();
          const fraction = ((position ?? input.value) - input.min) / (input.max - input.min);
          return [track.left + fraction * track.width, track.top + track.height / 2];
        }""",
        position,
    )


def press_thumb(page, label):
    page.mouse.move(*locate_position(page, label, None))
    page.mouse.down()


def drag_thumb(page, label, position):
    """Drag the slider to about `position`, and return its displayed value. It stays pressed."""
    press_thumb(page, label)
    page.mouse.move(*locate_position(page, label, position), steps=4)
    return get_displayed_value(page, label)


def get_displayed_value(page, label):
    page.evaluate("new Promise(resolve => requestAnimationFrame(() => setTimeout(resolve)))")
    return page.get_by_role("slider", name=label).last.get_attribute("aria-valuetext")
