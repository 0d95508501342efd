"""Save a screenshot of a page.

Usage: python -m benchmarks.screenshot URL OUTPUT.png [--dark] [--phone] [--full]
"""

import argparse

from tests.support.harness import (
    PHONE_DEVICE,
    PROJECTOR_VIEWPORT,
    Viewport,
    launch_chromium,
    wait_for_idle,
)


def main() -> None:
    parser = argparse.ArgumentParser(description="Save a screenshot of a fully rendered page.")
    parser.add_argument("url")
    parser.add_argument("output_path")
    parser.add_argument("--dark", action="store_true", help="use the dark color scheme")
    parser.add_argument("--phone", action="store_true", help="emulate a phone")
    parser.add_argument("--full", action="store_true", help="capture the full page height")
    arguments = parser.parse_args()
    device = PHONE_DEVICE if arguments.phone else {"viewport": PROJECTOR_VIEWPORT}
    viewport = device["viewport"]
    with launch_chromium() as browser:
        page = browser.new_page(**device, color_scheme="dark" if arguments.dark else "light")
        page.goto(arguments.url)
        wait_for_idle(page)
        if arguments.full:  # the app scrolls in an inner container, so enlarge the viewport
            box = page.get_by_test_id("stMainBlockContainer").bounding_box()
            height = max(viewport["height"], round(box["y"] + box["height"]) if box else 0)
            page.set_viewport_size(Viewport(width=viewport["width"], height=height))
            wait_for_idle(page)
        page.screenshot(path=arguments.output_path)


if __name__ == "__main__":
    main()
