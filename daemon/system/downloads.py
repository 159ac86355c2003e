"""Downloads, with the system's certificates and proxy."""

from collections.abc import Callable
from functools import cache
from math import inf
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import httpx2


@cache
def _client() -> "httpx2.Client":
    """Shared, since a song's samples are many small files from one host."""
    import httpx2

    hooks = {"request": [lambda request: request.extensions["allow"](str(request.url))]}
    return httpx2.Client(follow_redirects=True, event_hooks=hooks)


def download(
    url: str,
    seconds: float,
    most_bytes: float = inf,
    allow: Callable[[str], None] = lambda url: None,
    report: Callable[[int, int | None], None] = lambda done, total: None,
) -> bytes:
    """It blocks. `allow` may raise for an address, and is asked again at each redirect.

    Raises ConnectionError if the host did not answer, and FileNotFoundError if it gave no file.
    """
    import httpx2

    data = bytearray()
    try:
        with _client().stream("GET", url, timeout=seconds, extensions={"allow": allow}) as response:
            if not response.is_success:
                raise FileNotFoundError(f"{response.url.host} answered {response.status_code}")
            size = response.headers.get("content-length")
            for piece in response.iter_bytes():
                data += piece
                if len(data) > most_bytes:
                    raise FileNotFoundError(f"the file is over {most_bytes:,.0f} bytes")
                report(response.num_bytes_downloaded, int(size) if size else None)
    except (httpx2.RemoteProtocolError, httpx2.DecodingError, httpx2.InvalidURL) as error:
        raise FileNotFoundError(str(error)) from None
    except httpx2.HTTPError as error:
        raise ConnectionError(str(error) or type(error).__name__) from None
    return bytes(data)
