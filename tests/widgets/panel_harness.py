"""A panel with no browser: its widgets are set directly, and its messages are decoded."""

from nbsim import Body, System
from nbsim.constants import AU, EARTH_MASS, KM, SUN_MASS, SUN_RADIUS, YEAR
from nbsim.widgets.panel import Panel
from support.frame_reader import FrameReader


def make_sun_and_planet():
    sun = Body("Sun", SUN_MASS, radius=SUN_RADIUS, fixed=True)
    return System([sun, Body("Planet", EARTH_MASS, (AU, 0), (0, 30 * KM))], duration=YEAR)


class PanelHarness:
    """Takes the browser's role for `output`. With a `cell_id`, a lab keeps backups."""

    def __init__(self, output, cell_id=None):
        if cell_id:
            output._player.attach_to_cell(cell_id)
        self.panel = output._panel = Panel(output._player, output._build_controls)
        self.panel.controls.send = self._receive_message
        self.size = output._player.size
        self.state = {"seekCount": -1, "fraction": 0}
        self._reader = FrameReader()
        self.send_request()

    def _receive_message(self, message, buffers=()):
        if "film" in message:
            self.film_bytes = buffers[0]
        if "number" in message:
            self.state = self._reader.read_packet(buffers[0])[0][0]

    def send_request(self, *events, fraction=None, ratio=1, size=None):
        """Send what view.js would, while paused."""
        self.panel.handle_request(
            {
                "viewId": 1,
                "playing": False,
                "events": events,
                "seekCount": self.state["seekCount"],
                "needsKeyFrame": False,
                "size": size or self.size,
                "fraction": self.state["fraction"] if fraction is None else fraction,
                "ratio": ratio,
                "prefetch": [],
            }
        )

    @property
    def pixels(self):
        return self._reader.pixels.astype(int)

    @property
    def notes(self):
        return self.state["notes"]

    @property
    def error_message(self):
        return self.state["error"]

    @property
    def widgets(self):
        children = self.panel.controls.children
        return [widget for child in children for widget in getattr(child, "children", [child])]

    def find_widget(self, label):
        """Return the control with this label, or else the first whose label contains it."""
        matches = [widget for widget in self.widgets if label in widget.description]
        return min(matches, key=lambda widget: widget.description != label)

    def find_text_box(self, label):
        return self.widgets[self.widgets.index(self.find_widget(label)) + 1]

    def type_text(self, label, text):
        self.find_text_box(label).value = text

    def drag_handle(self, part, index, offset):
        self.send_request(
            {"kind": "grab", "part": part, "index": index}, {"kind": "drag", "offset": offset}
        )
