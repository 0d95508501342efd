"""Generate the README's screenshot and animation from a running server.

Usage: python -m benchmarks.readme_pictures
"""

from collections.abc import Iterator
from io import BytesIO

from PIL import Image
from playwright.sync_api import Page, expect

from tests.support.browser_steps import open_menu_page
from tests.support.harness import (
    PROJECTOR_VIEWPORT,
    ROOT,
    launch_chromium,
    serve_app,
    wait_for_idle,
)
from tests.support.slider_steps import get_displayed_value, locate_position, press_thumb

OUTPUT_DIRECTORY = ROOT / "docs" / "images"
ANIMATION_SIZE = (1024, 576)
DRAGS = (
    ("Number of trees", (70, 45, 25, 12, 5, 1, 5, 12, 25, 45, 70, 100)),
    ("Max depth", (14, 9, 6, 4, 3, 2, 1, 0, 1, 2, 3, 4)),
)
DRAG_FRAME_MS = 160
SHORT_FRAME_MS = 900
LONG_FRAME_MS = 2400


def run_demo(page: Page) -> Iterator[int]:
    """Drive `page` through the demo, yielding the display time in ms of each frame to capture."""
    yield LONG_FRAME_MS
    for label, positions in DRAGS:
        press_thumb(page, label)
        for position in positions:
            page.mouse.move(*locate_position(page, label, position))
            value = get_displayed_value(page, label)
            expect(page.locator('[data-output="plane-heading"]')).to_contain_text(f" {value}")
            yield DRAG_FRAME_MS
        page.mouse.up()
        yield SHORT_FRAME_MS
    page.get_by_role("button", name="See the votes").click()
    yield SHORT_FRAME_MS
    plot_box = page.locator(".st-key-plane .nsewdrag").bounding_box()
    assert plot_box
    for fraction in (0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8):
        page.mouse.move(
            plot_box["x"] + fraction * plot_box["width"], plot_box["y"] + 0.45 * plot_box["height"]
        )
        yield 2 * DRAG_FRAME_MS
    page.get_by_label("Open tree").fill("7")
    page.keyboard.press("Enter")
    yield LONG_FRAME_MS
    open_menu_page(page, "bagging")
    yield LONG_FRAME_MS


def main() -> None:
    frames, durations_ms = [], []
    with serve_app() as server, launch_chromium() as browser:
        page = browser.new_page(viewport=PROJECTOR_VIEWPORT)
        server.wait_for_idle()
        page.goto(server.url)
        for duration_ms in run_demo(page):
            wait_for_idle(page)
            frames.append(Image.open(BytesIO(page.screenshot())).convert("RGB"))
            durations_ms.append(duration_ms)
    OUTPUT_DIRECTORY.mkdir(exist_ok=True)
    frames[0].save(OUTPUT_DIRECTORY / "boundary.png", optimize=True)
    resized_frames = (frame.resize(ANIMATION_SIZE, Image.Resampling.LANCZOS) for frame in frames)
    # The default quantizer drops rare colors, such as the red markers of misclassified rows.
    first_frame, *other_frames = (
        frame.quantize(method=Image.Quantize.FASTOCTREE) for frame in resized_frames
    )
    first_frame.save(
        OUTPUT_DIRECTORY / "tour.gif",
        save_all=True,
        append_images=other_frames,
        duration=durations_ms,
        loop=0,
    )


if __name__ == "__main__":
    main()
