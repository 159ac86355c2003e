"""All that a playing script can load. It blocks, so call it in a thread.

The script chooses the address, so this gives out only the workspace's samples, the built-in kit,
and what a browser on any machine could fetch: HTTPS from a public host. Downloads are cached.
"""

import contextlib
import hashlib
import ipaddress
import socket
import time
from pathlib import Path
from urllib.parse import urlsplit

from cachetools import TTLCache

from daemon.api import download, keep, platform
from daemon.domains.music.samples.own import own_samples
from handlers.music.packs import KIT_BANK
from schemas.changes import JsonObject
from schemas.config import Music
from schemas.music import limits

_KIT_ADDRESS = "backline:kit/"
_FETCH_SECONDS = 6
_RETRY_SECONDS = 60
# Lists of samples change, and samples do not.
_LIST_SECONDS = 24 * 3600


class SampleSource:
    def __init__(self, root: Path, settings: Music) -> None:
        self._root, self._download, self._hosts = (
            root,
            settings.download_samples,
            settings.sample_hosts,
        )
        self._cache = platform.cache_folder() / "samples"
        self._down: TTLCache[str, bool] = TTLCache(100, _RETRY_SECONDS)

    def sounds(self) -> JsonObject:
        """What a player registers beside Strudel's own sounds."""
        from daemon.domains.music.samples import kit

        addresses = {name: _KIT_ADDRESS + name for name in kit.NAMES}
        return {"own": own_samples(self._root), "kit": addresses, "bank": KIT_BANK}

    def load(self, url: str) -> bytes | None:
        from daemon.domains.music.samples import kit

        try:
            if url.startswith(_KIT_ADDRESS):
                name = url.removeprefix(_KIT_ADDRESS)
                return kit.drum(name) if name in kit.NAMES else None
            return self._remote(url) if "://" in url else self._own(url)
        except (OSError, ValueError):
            return None

    def _own(self, url: str) -> bytes | None:
        # Strudel escapes this one character.
        path = url.removeprefix("./").replace("%23", "#")
        if not any(path in paths for paths in own_samples(self._root).values()):
            return None
        file = self._root / path
        is_fit = file.is_file() and file.stat().st_size <= limits.SAMPLE_BYTES
        return file.read_bytes() if is_fit else None

    def _remote(self, url: str) -> bytes | None:
        kept = self._cache / hashlib.sha256(url.encode()).hexdigest()
        is_changeable = urlsplit(url).path.endswith(".json") or urlsplit(url).netloc in self._hosts
        if kept.exists() and not is_changeable:
            return kept.read_bytes()
        is_fresh = kept.exists() and time.time() - kept.stat().st_mtime < _LIST_SECONDS
        if (urlsplit(url).netloc in self._hosts or not is_fresh) and (data := self._fetch(url)):
            with contextlib.suppress(OSError):
                keep(kept, data, limits.SAMPLE_CACHE_BYTES)
            return data
        return kept.read_bytes()

    def _fetch(self, url: str) -> bytes | None:
        host = urlsplit(url).netloc
        if host in self._down:
            return None
        try:
            return download(url, _FETCH_SECONDS, limits.SAMPLE_BYTES, self.require_allowed)
        except (FileNotFoundError, PermissionError):
            return None
        except OSError:
            # Without this, each of a song's samples would wait out its own time-out.
            self._down[host] = True
            return None

    def require_allowed(self, url: str) -> None:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.netloc in self._hosts:
            return
        if not (self._download and parts.scheme == "https" and parts.hostname):
            raise PermissionError(url)
        # Behind a proxy, names may not resolve here at all.
        with contextlib.suppress(socket.gaierror):
            found = socket.getaddrinfo(parts.hostname, None)
            if not all(ipaddress.ip_address(place[0]).is_global for *_, place in found):
                raise PermissionError(url)
