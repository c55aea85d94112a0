"""INI files as settings. The standard library's parser would lose the line numbers."""

import re
from pathlib import Path

from archsim.base.errors import InputError
from archsim.base.files import AnyPath, read_text
from archsim.base.settings import Setting, Settings


def read_ini(path: AnyPath) -> dict[str, Settings]:
    """Each value as text, by section and key, both in lower case."""
    sections: dict[str, Settings] = {}
    section = None
    for number, line in enumerate(read_text(path).split("\n"), 1):
        text = re.split("[;#]", line)[0].strip()
        if header := re.fullmatch(r"\[(.*)\]", text):
            section = sections.setdefault(header[1].strip().lower(), {})
        elif section is not None and (pair := re.fullmatch(r'(\w+)\s*[=:]\s*"?(.*?)"?', text)):
            if pair[1].lower() in section:
                raise InputError("this key is given twice", "keep one of the two", path, number, pair[1])
            section[pair[1].lower()] = Setting(pair[2], f"{Path(path).name}, {pair[1]}", str(path), number)
        elif text:
            expected = 'a "[section]" line' if section is None else '"key = value" or "[section]"'
            raise InputError(f'cannot read "{text[:60]}"', f"expected {expected}", path, number)
    return sections
