"""A scene as a PNG, drawn as the apps draw it."""

import io
import math

from PIL import Image, ImageDraw

from schemas.face import dsl

_UNITS_SHOWN = 220
# Pillow does not smooth edges, so the picture is drawn larger and reduced.
_OVERSAMPLING = 3
_CURVE_STEPS = 96


def png(scene: dsl.Scene, size: int) -> bytes:
    file = io.BytesIO()
    picture(scene, size).save(file, "PNG")
    return file.getvalue()


def picture(scene: dsl.Scene, size: int) -> Image.Image:
    side = size * _OVERSAMPLING
    scale = side / _UNITS_SHOWN
    image = Image.new("RGB", (side, side))
    draw = ImageDraw.Draw(image)
    for shape in scene:
        origin, style = shape.transform or dsl.Transform(0, 0), shape.style
        points = [
            (side / 2 + (origin.x + x) * scale, side / 2 + (origin.y + y) * scale)
            for x, y in _outline(shape)
        ]
        if style.fill:
            draw.polygon(points, style.fill)
        if style.stroke_width:
            width = style.stroke_width * scale
            draw.line(points, style.stroke, round(width))
            for point in points:
                draw.circle(point, width / 2 - 0.5, style.stroke)
    return image.reduce(_OVERSAMPLING)


def _outline(shape: dsl.Shape) -> list[tuple[float, float]]:
    match shape:
        case dsl.Line(props=ends):
            return [(ends.x1, ends.y1), (ends.x2, ends.y2)]
        case dsl.Rect(props=box):
            x, y = box.width / 2, box.height / 2
            return [(-x, -y), (x, -y), (x, y), (-x, y)]
        case dsl.Circle(props=circle):
            return _curve(circle.radius, circle.radius, 0, 360)
        case dsl.Ellipse(props=oval):
            return _curve(oval.rx, oval.ry, 0, 360)
        case dsl.Arc(props=arc):
            return _curve(arc.width / 2, arc.height / 2, arc.start_angle, arc.sweep_angle)


def _curve(rx: float, ry: float, start: float, sweep: float) -> list[tuple[float, float]]:
    angles = (math.radians(start + sweep * step / _CURVE_STEPS) for step in range(_CURVE_STEPS + 1))
    return [(rx * math.cos(angle), ry * math.sin(angle)) for angle in angles]
