"""The face's scene in `backline demo`, with a display of its own on loopback."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

import msgspec

from schemas.face import dsl

if TYPE_CHECKING:
    from websockets.sync.server import ServerConnection

    from daemon.tour import Tour

_PICTURE_PIXELS = 32


def scene(tour: "Tour") -> None:
    tour.heading("A face on the studio's displays")
    scenes: list[dsl.Scene] = []
    with _display(scenes) as port:
        tour.say("Displays are found by mDNS. The tour has a stand-in, and gives its address.")
        reply = tour.call("connect_display", host="127.0.0.1", port=port, name="Tablet")
        tour.show(f"connected: {reply['connected']}")

        tour.say('"The mix is done. Look pleased."')
        reply = tour.call("set_emotion", mood="happy", intensity=0.8)
        tour.show(f"{reply['outcome']}, delivered to {', '.join(reply['delivered_to'])}")

        tour.say("An intent that the face will not take is answered with why, and when it would.")
        reply = tour.call("set_emotion", mood="sad")
        tour.show(f"{reply['outcome']}: {reply['reason']}")
        tour.refused("set_emotion", mood="hapy")

        tour.call("perform_gesture", gesture="wink")
        tour.call("set_face_theme", theme="sunny")
        tour.call("disconnect_display", display="Tablet")
    if scenes and tour.console.color_system:
        tour.say("The last scene that the display was sent:")
        _draw(tour, scenes[-1])


@contextmanager
def _display(scenes: list[dsl.Scene]) -> Iterator[int]:
    from websockets.exceptions import ConnectionClosed
    from websockets.sync.server import serve

    def receive(connection: "ServerConnection") -> None:
        with suppress(ConnectionClosed):
            for text in connection:
                if nested := msgspec.json.decode(text)["payload"].get("scene"):
                    scenes.append(msgspec.convert(nested["scene"], dsl.Scene))

    with serve(receive, "127.0.0.1", 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server.socket.getsockname()[1]


def _draw(tour: "Tour", shapes: dsl.Scene) -> None:
    """Two pixels to a character: the upper half block, and its background."""
    from rich.text import Text

    from projections.face.pictures import picture

    pixels = picture(shapes, _PICTURE_PIXELS).tobytes()
    colours = [f"#{pixels[at : at + 3].hex()}" for at in range(0, len(pixels), 3)]
    rows = [colours[at : at + _PICTURE_PIXELS] for at in range(0, len(colours), _PICTURE_PIXELS)]
    for upper, lower in zip(rows[::2], rows[1::2], strict=True):
        cells = [("▀", f"{top} on {bottom}") for top, bottom in zip(upper, lower, strict=True)]
        tour.console.print(Text.assemble("    ", *cells))
