"""A change to a character, in one line."""

from handlers.characters import layout
from handlers.history.wording import describe
from schemas.changes import Change


def wording(change: Change) -> str:
    group, name = change.subject
    if group == layout.PROJECT:
        return describe(name, change)
    if layout.is_asset(change.subject) and change.before and change.after:
        return f"{group} {name}: replaced"
    part = {layout.PROFILE: "", layout.CANCELS: "cancel table"}.get(name, name)
    return describe(f"{group} {layout.stem_of(name) or part}".rstrip(), change)
