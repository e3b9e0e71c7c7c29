"""Keep the sender's folders out of a page."""

import re
from pathlib import Path
from typing import Any

import yaml

_START = r"(?:/|~[\w.-]*/|\.\./|[A-Za-z]:[\\/]|\\\\)"
_WHOLE = re.compile(rf"(--[\w.+-]+=)?({_START}[^\n]*)")  # a setting, or an option, with any spaces
_INSIDE = re.compile(rf"""(?<![^\s"'“(\[=,]){_START}[^\s"'”)\],]+""")
_HOMES = ("home", "users")  # what lies in these is named after a person


def without_folders(text: str) -> str:
    """Some prose, with only the last name of each path that leads outside the current folder."""
    if len((home := Path.home()).parts) > 1:  # its name may have spaces
        text = re.sub(rf"{re.escape(str(home))}(?!\w)", "~", text)
    return _INSIDE.sub(lambda found: _last_name(found[0]), text)


def public_settings(settings: Any) -> str:
    """Some settings as YAML, with only the last name of each such path."""

    def public(value: Any) -> Any:
        if isinstance(value, dict):
            return {public(name): public(own) for name, own in value.items()}
        if isinstance(value, list):
            return list(map(public, value))
        if isinstance(value, str) and (path := _WHOLE.fullmatch(value)):
            return (path[1] or "") + _last_name(path[2])
        return without_folders(value) if isinstance(value, str) else value

    return yaml.safe_dump(public(settings), allow_unicode=True, sort_keys=False)


def _last_name(path: str) -> str:
    *folders, name = re.split(r"[\\/]+", path.rstrip("\\/"))
    is_home = not folders or folders[-1].lower() in _HOMES or Path(path) == Path.home()
    return "…" if is_home else f"…/{name}"
