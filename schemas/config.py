"""backline.toml."""

from typing import Annotated, Literal, TypeAlias

from msgspec import Meta

from schemas.commands import Fields

Port: TypeAlias = Annotated[int, Meta(ge=0, le=65535)]


class Http(Fields, frozen=True):
    host: str = "127.0.0.1"
    port: Port = 9000


class Max(Fields, frozen=True):
    host: str = "127.0.0.1"
    port: Port = 7400
    reply_port: Port = 7401


class Face(Fields, frozen=True):
    discovery: bool = True
    interfaces: tuple[str, ...] = ()
    displays: tuple[str, ...] = ()


class Characters(Fields, frozen=True):
    path: str = "characters"


class Music(Fields, frozen=True):
    model: str = "sentence-transformers/all-mpnet-base-v2"


class Bus(Fields, frozen=True):
    url: str | None = None


class Config(Fields, frozen=True):
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    http: Http = Http()
    max: Max = Max()
    face: Face = Face()
    characters: Characters = Characters()
    music: Music = Music()
    bus: Bus = Bus()
