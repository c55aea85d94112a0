"""YAML files as flat settings with line numbers."""

from contextlib import suppress
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, TaggedScalar
from ruamel.yaml.constructor import DuplicateKeyError, RoundTripConstructor
from ruamel.yaml.error import YAMLError
from ruamel.yaml.scalarbool import ScalarBoolean

from archsim.base.errors import InputError, suggest
from archsim.base.files import AnyPath, read_text
from archsim.base.settings import Setting, Settings

MAX_VALUES = 20_000
MAX_DEPTH = 12

_BLANK = object()


class _Constructor(RoundTripConstructor):
    """Tells a blank from `null`, lest a section whose keys are all commented out remove a unit."""


_Constructor.add_constructor("tag:yaml.org,2002:null", lambda _, node: None if node.value else _BLANK)


def read_settings(path: AnyPath) -> Settings:
    """Every value of a file by dotted path.

    `{value: ..., source: ...}` is one value with its source. A `source` among other keys covers
    those of them that name none.
    """
    root = _parse(path)
    if not isinstance(root, CommentedMap) or not root:
        raise InputError("holds no settings", 'write them as "key: value" lines', path, 1)
    flattener = _Flattener(str(path))
    flattener.add(root, (), "", 1)
    return flattener.settings


def parse_scalar(text: str) -> Any:
    """A value typed on the command line: a number, true, false, null or a [list], or else the text itself."""
    text = text.strip()
    if text.startswith("["):
        with suppress(YAMLError, ValueError, RecursionError):
            return YAML(typ="safe").load(text)
    for kind in (int, float):
        try:
            return kind(text)
        except ValueError:
            continue
    return {"true": True, "false": False, "null": None}.get(text.lower(), text)


def _parse(path: AnyPath) -> Any:
    text = read_text(path)
    yaml = YAML()
    yaml.Constructor = _Constructor
    try:
        return yaml.load(text)
    except RecursionError:
        raise InputError(f"is nested over {MAX_DEPTH} deep", "flatten it", path) from None
    except (YAMLError, ValueError, TypeError) as error:
        mark = getattr(error, "problem_mark", None)
        line = mark.line + 1 if mark else None
        if isinstance(error, DuplicateKeyError):
            raise InputError("this key is given twice", "keep one of the two", path, line) from None
        problem = str(getattr(error, "problem", None) or error).splitlines()[0]
        remedy = "use spaces, not tabs" if "\\t" in problem else "check the indentation, colons and quotes"
        raise InputError(f"not valid YAML ({problem})", remedy, path, line) from None


class _Flattener:
    def __init__(self, file: str) -> None:
        self.settings: Settings = {}
        self._file = file
        self._seen = 0

    def add(self, node: Any, keys: tuple[str, ...], source: str, line: int) -> None:
        self._count(len(keys), line)
        path = ".".join(keys)
        if not isinstance(node, CommentedMap):
            if path in self.settings:
                raise InputError("this key is given twice", "keep one of the two", self._file, line, path)
            self.settings[path] = Setting(self._plain(node, len(keys), line), source, self._file, line)
            return
        source = str(self._plain(node.get("source"), len(keys), line) or source)
        if "value" in node and keys:
            for stray in [key for key in node if key not in ("value", "source")]:
                # In `{value: 1,5 GHz}` the comma ends the value and starts a key.
                remedy = "quote text that holds a comma, and write decimals with a point"
                remedy = remedy if node[stray] is _BLANK else suggest(str(stray), ["value", "source"])
                raise InputError(f'unexpected "{stray}" beside the value', remedy, self._file, line, path)
            self.add(node["value"], keys, source, line)
            return
        for key, child in node.items():
            if key != "source":
                # Keys that arrive through a `<<` merge have no line of their own.
                position = (node.lc.data or {}).get(key)
                self.add(child, (*keys, str(key)), source, position[0] + 1 if position else line)

    def _plain(self, node: Any, depth: int, line: int) -> Any:
        self._count(depth, line)
        if isinstance(node, list):
            return [self._plain(item, depth + 1, line) for item in node]
        if isinstance(node, dict):
            return {str(key): self._plain(item, depth + 1, line) for key, item in node.items()}
        if node is _BLANK:
            raise InputError(
                "this key has no value", "give it one, write null, or remove it", self._file, line
            )
        if isinstance(node, TaggedScalar):
            raise InputError("YAML tags are not supported", "write a plain value", self._file, line)
        if isinstance(node, bool | ScalarBoolean):
            return bool(node)
        for kind in (int, float):
            if isinstance(node, kind):
                return kind(node)
        return None if node is None else str(node).strip()

    def _count(self, depth: int, line: int) -> None:
        self._seen += 1
        if depth > MAX_DEPTH or self._seen > MAX_VALUES:
            cause = f"expands to over {MAX_VALUES} values or {MAX_DEPTH} levels"
            raise InputError(cause, "use fewer aliases and less nesting", self._file, line)
