"""A drawing as a PNG: a sketch in the manner of Max, good for judging layout and wiring."""

import io
from functools import lru_cache

from PIL import Image, ImageDraw, ImageFont

from handlers.patches.model import Rect
from schemas.changes import JsonObject

_LONGEST_SIDE, _MARGIN, _SMALLEST_TEXT = 1568, 20, 5
_CANVAS, _BOX, _EDGE, _INK = "#2b2d31", "#17181b", "#6b7078", "#ececec"
_MESSAGE, _PANEL, _ACCENT = "#4a4e56", "#44474d", "#5cc8e8"
_CONTROL_CORD, _SIGNAL_CORD, _PROBLEM = "#a4a9b1", "#c9dc5a", "#ff5d5d"
_CURVE_STEPS = 16


def picture(drawing: JsonObject) -> bytes:
    sheet = _Sheet(Rect(*drawing["bounds"]))
    for box in drawing["boxes"]:
        sheet.box(box)
    for cord in drawing["cords"]:
        sheet.cord(cord)
    return sheet.png()


@lru_cache(maxsize=32)
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)


class _Sheet:
    """Takes the patch's own coordinates, and draws at twice the size to smooth the edges."""

    def __init__(self, bounds: Rect) -> None:
        self._left, self._top = bounds.x - _MARGIN, bounds.y - _MARGIN
        sides = (bounds.width + 2 * _MARGIN, bounds.height + 2 * _MARGIN)
        self._scale = 2 * min(2, _LONGEST_SIDE / max(sides))
        width, height = (max(round(side * self._scale), 64) for side in sides)
        self._image = Image.new("RGB", (width, height), _CANVAS)
        self._draw = ImageDraw.Draw(self._image, "RGBA")

    def png(self) -> bytes:
        data = io.BytesIO()
        self._image.reduce(2).save(data, "PNG", compress_level=3)
        return data.getvalue()

    def _at(self, x: float, y: float) -> tuple[float, float]:
        return (x - self._left) * self._scale, (y - self._top) * self._scale

    def _corners(self, rect: Rect) -> tuple[float, float, float, float]:
        far = self._at(rect.x + max(rect.width, 0), rect.y + max(rect.height, 0))
        return (*self._at(rect.x, rect.y), *far)

    def _pen(self, width: float) -> int:
        return max(round(width * self._scale), 1)

    def _block(
        self, rect: Rect, fill: str | None, edge: str | None = None, round: float = 0
    ) -> None:
        radius = max(min(round, rect.width / 2 - 1, rect.height / 2 - 1), 0) * self._scale
        self._draw.rounded_rectangle(self._corners(rect), int(radius), fill, edge, self._pen(0.75))

    def _line(self, points: list[tuple[float, float]], colour: str, width: float) -> None:
        self._draw.line([self._at(*point) for point in points], colour, self._pen(width), "curve")

    def _text(self, box: JsonObject, rect: Rect, text: str, centred: bool = False) -> None:
        size = round(box["font_size"] * self._scale * 0.95)
        if size < 2 * _SMALLEST_TEXT or not text:
            return
        font, leading = _font(size), box["font_size"] * 1.15
        lines = _wrapped(text, font, (rect.width - (0 if centred else 5)) * self._scale)
        room = max(int((rect.height - 2) / leading), 1)
        if len(lines) > room:
            lines[room - 1 :] = [lines[room - 1][:-1] + "…"]
        middle = rect.y + (rect.height - leading * (len(lines) - 1)) / 2
        if box["shape"] == "comment":
            middle = min(middle, rect.y + 3 + leading / 2)
        x, anchor = (rect.x + rect.width / 2, "mm") if centred else (rect.x + 4, "lm")
        ink = box.get("ink") or self._ink_for(*self._at(x, middle))
        for row, line in enumerate(lines):
            self._draw.text(self._at(x, middle + row * leading), line, ink, font, anchor)

    def _ink_for(self, x: float, y: float) -> str:
        """Text with no colour of its own stays readable on whatever lies behind it."""
        behind = self._image.crop((int(x), int(y), int(x) + 1, int(y) + 1)).convert("L")
        return _BOX if behind.tobytes()[0] > 140 else _INK

    def box(self, box: JsonObject) -> None:
        rect, shape, label = Rect(*box["rect"]), box["shape"], box["label"]
        x, y, width, height = rect
        fill, accent = box.get("fill", _BOX), box.get("accent", _ACCENT)
        if shape == "panel":
            self._block(rect, box.get("fill", _PANEL), round=box.get("rounded", 8) / 2)
        elif shape == "comment":
            self._block(rect, box.get("fill", "#00000000"))
            self._text(box, rect, label)
        elif shape == "message":
            self._block(rect, box.get("fill", _MESSAGE), round=5)
            self._text(box, rect, label)
        elif shape == "line":
            self._line([(x, y), (x + width, y) if width > height else (x, y + height)], _EDGE, 1)
        elif shape in ("dial", "slider"):
            self._control(box, rect, accent)
        else:
            self._block(rect, fill, box.get("accent", _EDGE) if shape == "object" else _EDGE, 1.5)
            self._face(box, rect, accent)
        if shape not in ("comment", "panel", "line"):
            for key, edge in (("inlets", y), ("outlets", y + height - 2)):
                for port in box.get(key, ()):
                    self._block(Rect(port - 3, edge, 6, 2), _CONTROL_CORD)
        if "problem" in box:
            self._block(Rect(x - 2, y - 2, width + 4, height + 4), None, _PROBLEM, 3)

    def _face(self, box: JsonObject, rect: Rect, accent: str) -> None:
        x, y, width, height = rect
        inner = Rect(x + width / 4, y + height / 4, width / 2, height / 2)
        match box["shape"]:
            case "toggle":
                self._block(inner, accent)
            case "button":
                self._draw.ellipse(self._corners(inner), None, accent, self._pen(1.5))
            case "meter":
                upright = Rect(x, y + height / 2, width, height / 2)
                self._block(upright if height > width else rect._replace(width=width / 2), accent)
            case "menu":
                self._text(box, rect._replace(width=width - 12), box["label"])
                tip, middle = x + width - 8, y + height / 2
                arrow = [(tip - 3, middle - 1.5), (tip, middle + 1.5), (tip + 3, middle - 1.5)]
                self._line(arrow, accent, 1.2)
            case "tabs" if items := box["items"]:
                step = width / len(items)
                for number, item in enumerate(items):
                    cell = Rect(x + number * step, y, step, height)
                    self._block(cell, None if number else _MESSAGE, _EDGE)
                    self._text(box, cell, item, centred=True)
            case shape:
                self._text(box, rect, box["label"], shape not in ("object", "number"))

    def _control(self, box: JsonObject, rect: Rect, accent: str) -> None:
        x, y, width, height = rect
        if box["label"]:
            caption = min(box["font_size"] + 4, height / 2)
            self._text(box, rect._replace(height=caption), box["label"], centred=True)
            y, height = y + caption, height - caption
        across, down = x + width / 2, y + height / 2
        if box["shape"] == "dial":
            radius = max(min(width, height) / 2 - 3, 1)
            ring = self._corners(Rect(across - radius, down - radius, 2 * radius, 2 * radius))
            self._draw.arc(ring, 135, 405, _EDGE, self._pen(2.5))
            self._draw.arc(ring, 135, 270, accent, self._pen(2.5))
            self._line([(across, down), (across, down - radius)], _INK, 1.5)
            return
        ends = (
            [(across, y + height), (across, y)]
            if height > width
            else [(x, down), (x + width, down)]
        )
        self._line(ends, _EDGE, 3)
        self._line([ends[0], (across, down)], accent, 3)

    def cord(self, cord: JsonObject) -> None:
        points = [(x, y) for x, y in cord["points"]]
        colour = (
            _PROBLEM if "problem" in cord else _SIGNAL_CORD if cord["signal"] else _CONTROL_CORD
        )
        path = _curve(*points) if len(points) == 2 else points
        self._line(path, colour, 2 if cord["signal"] else 1.2)


def _curve(start: tuple[float, float], end: tuple[float, float]) -> list[tuple[float, float]]:
    """A cubic Bézier that leaves and arrives downwards."""
    (x0, y0), (x1, y1) = start, end
    pull = min(max(abs(y1 - y0) / 2, 12), 60)
    points = []
    for step in range(_CURVE_STEPS + 1):
        t = step / _CURVE_STEPS
        a, b, c, d = (1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t**2 * (1 - t), t**3
        points.append(((a + b) * x0 + (c + d) * x1, (a + b) * y0 + (c + d) * y1 + (b - c) * pull))
    return points


def _wrapped(
    text: str, font: ImageFont.FreeTypeFont | ImageFont.ImageFont, width: float
) -> list[str]:
    lines = []
    for paragraph in text.splitlines():
        line = ""
        for word in paragraph.split():
            if line and font.getlength(f"{line} {word}") > width:
                lines.append(line)
                line = ""
            line = f"{line} {word}".lstrip()
            if (length := font.getlength(line)) > width * 1.1:
                line = line[: max(int(len(line) * width / length) - 1, 1)] + "…"
        lines.append(line)
    return lines
