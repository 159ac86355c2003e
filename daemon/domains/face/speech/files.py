"""Where a voice is kept, and fetching it."""

import re
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

from daemon.api import Finding, load_failure, platform
from schemas.config import Face
from schemas.errors import Refusal, shortened

NO_VOICE = "none"

_REPOSITORY = "rhasspy/piper-voices"
_REVISION = "787e2bde51f316fdd6727dbe37b765f37c766413"
_NAME = re.compile(r"(([a-z]{2,3})_[A-Z]{2})-(\w+)-(x_low|low|medium|high)")


def require_piper(voice: str) -> None:
    if voice == NO_VOICE:
        raise Refusal("unavailable", 'The voice is off: backline.toml has [face] voice = "none".')
    if find_spec("piper") is None:
        message = (
            "Speech needs piper-tts, which has no build for this Python or this machine. "
            "Python 3.13 has it, and on Windows on ARM an x64 one."
        )
        raise Refusal("unavailable", message)


def _folder() -> Path:
    return platform.cache_folder() / "voices"


def _place_on_the_hub(voice: str) -> str:
    if not (found := _NAME.fullmatch(voice)):
        message = (
            f"[face] voice is {shortened(voice)!r}. It takes a name such as {Face().voice}, the "
            'path of an .onnx file, or "none".'
        )
        raise Refusal("validation_error", message)
    locale, language, speaker, quality = found.groups()
    return f"{language}/{locale}/{speaker}/{quality}/{voice}.onnx"


def model_of(voice: str, root: Path) -> Path:
    if voice.endswith(".onnx"):
        return root / Path(voice).expanduser()
    return _folder() / _place_on_the_hub(voice)


def _is_whole(model: Path) -> bool:
    return model.is_file() and Path(f"{model}.json").is_file()


def fetched(voice: str, root: Path) -> Path:
    """Each file appears whole, however many processes ask at once."""
    if _is_whole(model := model_of(voice, root)):
        return model
    if voice.endswith(".onnx"):
        raise Refusal("not_found", f"The voice needs both {model} and {model.name}.json.")
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url
    from huggingface_hub.utils.tqdm import disable_progress_bars

    disable_progress_bars()
    try:
        # Offline, a download would go on retrying for half a minute.
        get_hf_file_metadata(hf_hub_url(_REPOSITORY, _place_on_the_hub(voice)), timeout=5)
        for suffix in (".json", ""):
            hf_hub_download(
                _REPOSITORY,
                _place_on_the_hub(voice) + suffix,
                revision=_REVISION,
                local_dir=_folder(),
            )
    except Exception as error:
        cause = shortened(str(error.__cause__ or error).strip().partition("\n")[0], 120)
        message = f"The voice {voice} could not be fetched ({cause}). Try `backline setup` online."
        raise Refusal("unavailable", message) from None
    return model


def setup() -> Iterator[Finding]:
    try:
        require_piper(voice := Face().voice)
        yield Finding("ok", "voice", f"{voice} at {fetched(voice, Path())}")
    except Refusal as refusal:
        yield Finding("warning", "voice", f"{refusal.message} Until then the face is silent.")


def finding(voice: str, root: Path) -> Finding:
    try:
        require_piper(voice)
        if cause := load_failure("import piper"):
            text = f"piper-tts does not load ({cause}), so the face is silent"
            return Finding("warning", "voice", text)
        if find_spec("onnx") is None:
            text = "onnx has no build for this machine, so the lips keep only rough time"
            return Finding("warning", "voice", text)
        if voice.endswith(".onnx") or _is_whole(model_of(voice, root)):
            return Finding("ok", "voice", str(fetched(voice, root)))
    except Refusal as refusal:
        return Finding("ok" if voice == NO_VOICE else "warning", "voice", refusal.message)
    return Finding("ok", "voice", f"{voice}, fetched by the first line that is spoken")
