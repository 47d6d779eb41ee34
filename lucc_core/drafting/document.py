"""The draft as settings, and as commented TOML."""

import json
import re
import textwrap
from dataclasses import dataclass, field
from typing import Any

_HEADING = """\
# Drafted by `lucc init`. Lines marked GUESS rest on a file's name or look: confirm or correct them.
# Paths are relative to this file. `lucc check` tells what will be read, and any problem."""
_SECTIONS = {
    "": "",
    "landcover": "A map for each year. Runs start from the last.",
    "classes": 'Such as 1 = { name = "Town", role = "urban", color = "#c0392b" }.\n'
    "Scenarios act on the roles urban, water, cropland and forest.",
    "drivers": "What may explain where change happens. They must not be drawn from the later maps.",
    "zones": "Districts or planning zones.",
    "restrictions": "Land that may not change: the cells that hold one of `values`.",
}


@dataclass
class Line:
    """One key of the study file. A line that is not `active` is written as a comment."""

    section: str
    key: str
    value: Any
    remark: str = ""
    active: bool = True

    @property
    def full_key(self) -> str:
        return f"{self.section}.{self.key}".removeprefix(".")

    def switch_off(self, reason: str) -> None:
        self.active, self.remark = False, f"Left out: {reason}"

    def __str__(self) -> str:
        only_path = isinstance(self.value, dict) and list(self.value) == ["path"]
        text = f"{'# ' * (not self.active)}{_key(self.key)} = {_toml(self.value['path'] if only_path else self.value)}"
        if not self.remark:
            return text
        return f"{text}  {remark}" if len(remark := _comment(self.remark)) < 80 else f"{remark}\n{text}"


@dataclass
class Document:
    lines: list[Line] = field(default_factory=list)
    remarks: dict[str, list[str]] = field(default_factory=dict)
    """By section."""

    def add(self, section: str, key: object, value: Any, remark: str = "", *, active: bool = True) -> None:
        """A driver or zones whose name is taken get a number after it."""
        shared = ("drivers", "zones") if section in ("drivers", "zones") else (section,)
        taken, name, number = {line.key for line in self.lines if line.section in shared}, str(key), 1
        while name in taken:
            name = f"{key}_{(number := number + 1)}"
        self.lines.append(Line(section, name, value, remark, active))

    @property
    def settings(self) -> dict[str, Any]:
        settings: dict[str, Any] = {}
        for line in self.lines:
            if line.active:
                (settings.setdefault(line.section, {}) if line.section else settings)[line.key] = line.value
        return settings

    def __str__(self) -> str:
        blocks = [_HEADING]
        for section, purpose in _SECTIONS.items():
            heading = [*map(_comment, purpose.splitlines()), f"[{section}]"] if section else []
            remarks = map(_comment, self.remarks.get(section, []))
            blocks.append("\n".join([*heading, *remarks, *(str(one) for one in self.lines if one.section == section)]))
        return "\n\n".join(blocks) + "\n"


def _comment(text: str) -> str:
    printable = "".join(letter if letter.isprintable() else " " for letter in text)
    return textwrap.fill(printable, 118, initial_indent="# ", subsequent_indent="# ", break_long_words=False)


def _key(key: object) -> str:
    return str(key) if re.fullmatch(r"[A-Za-z0-9_-]+", str(key)) else _toml(str(key))


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{_key(key)} = {_toml(item)}" for key, item in value.items()) + " }"
    return json.dumps(value, ensure_ascii=False)  # for text, numbers and their lists, JSON is TOML
