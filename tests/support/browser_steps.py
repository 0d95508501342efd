"""Playwright actions and measurements that several browser tests share."""

from streamlit.proto.ForwardMsg_pb2 import ForwardMsg

from pages.widgets.navigation import MENU
from tests.support import job_helpers
from tests.support.harness import wait_for_idle


def open_menu_page(page, name):
    """Click the page `name`, such as "votes", in the top menu, after opening its group."""
    group = next(label for label, names in MENU.items() if name in names)
    menu = page.get_by_role("navigation", name="App pages")
    if group:
        menu.get_by_role("button", name=group).click()
        page.get_by_role("menuitem", name=name.capitalize(), exact=True).click()
    else:
        menu.get_by_role("link", name=name.capitalize(), exact=True).click()


def upload_file(page, name, content):
    wait_for_idle(page)  # a rerun can replace the input
    file = {"name": name, "mimeType": "text/csv", "buffer": content}
    page.locator("input[type=file]").first.set_input_files(file)


def get_bounding_boxes(locator):
    return locator.evaluate_all("nodes => nodes.map(node => node.getBoundingClientRect().toJSON())")


def get_center(element):
    box = element.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def locate_in_plot(page, chart_key, x_fraction, y_fraction):
    """Return the viewport pixels at these fractions of the plot area, from its top left."""
    box = page.locator(f".st-key-{chart_key} .nsewdrag").first.bounding_box()
    return box["x"] + x_fraction * box["width"], box["y"] + y_fraction * box["height"]


def click_hovered_point(page, chart_key, x, y):
    """Click the viewport pixels `x` and `y`, once Plotly has found the data point there."""
    page.mouse.move(x, y)
    page.locator(f".st-key-{chart_key} .hovertext").first.wait_for()
    page.mouse.down()
    page.mouse.up()


def compute_gap(box, other_box):
    """Return the gap between two bounding boxes in pixels; negative if they overlap."""
    x_gap = max(box["left"] - other_box["right"], other_box["left"] - box["right"])
    return max(x_gap, box["top"] - other_box["bottom"], other_box["top"] - box["bottom"])


def open_with_upload(page, url, lines):
    page.goto(url)
    upload_file(page, "table.csv", "\n".join(lines).encode())


def wait_until(page, condition):
    """Poll `condition` while Playwright keeps dispatching events."""
    return job_helpers.wait_until(lambda: page.wait_for_timeout(50) or condition())


class WebSocketRelay:
    """Forwards the page's websocket, and can delay or drop it. Create it before `page.goto`."""

    def __init__(self, page):
        self.connections = []
        self.buffered_messages = None
        page.route_web_socket("**/_stcore/stream", self._connect)

    def pause(self):
        """Buffer the server's messages until `resume`."""
        self.buffered_messages = []

    def resume(self):
        while self.buffered_messages:
            self.connections[-1][0].send(self.buffered_messages.pop(0))
        self.buffered_messages = None

    def has_received(self, message_type):
        messages = map(ForwardMsg.FromString, self.buffered_messages)
        return any(message.HasField(message_type) for message in messages)

    def disconnect(self):
        for side in self.connections[-1]:
            side.close()

    def _connect(self, browser_side):
        def forward_message(message):
            if self.buffered_messages is None:
                browser_side.send(message)
            else:
                self.buffered_messages.append(message)

        server_side = browser_side.connect_to_server()
        server_side.on_message(forward_message)
        self.connections.append((browser_side, server_side))
