"""INI files as flat settings with line numbers."""

import configparser
import re

from archsim.base.errors import InputError
from archsim.base.files import AnyPath, read_text
from archsim.base.settings import Setting, Settings


def read_ini(path: AnyPath) -> Settings:
    """Each value as text, keyed `section.key` in lower case."""
    # configparser would take an indented line for more of the value above it.
    lines = [line.strip() for line in read_text(path).split("\n")]
    parser = configparser.ConfigParser(interpolation=None)
    try:
        parser.read_file(lines, str(path))
    except (configparser.DuplicateOptionError, configparser.DuplicateSectionError) as error:
        raise InputError("this name is given twice", "keep one of the two", path, error.lineno) from None
    except configparser.MissingSectionHeaderError as error:
        raise InputError(
            "this line is in no [section]", "start it with #, or remove it", path, error.lineno
        ) from None
    except configparser.ParsingError as error:
        raise InputError(
            "this line is not a setting", 'write "key = value"', path, error.errors[0][0]
        ) from None
    numbers, section = {}, ""
    for number, line in enumerate(lines, 1):
        if header := parser.SECTCRE.match(line):
            section = header["header"]
        else:
            numbers[section, re.split("[=:]", line)[0].strip().lower()] = number
    return {
        f"{section.strip().lower()}.{key}": Setting(
            re.split("[;#]", value)[0].strip(), file=str(path), line=numbers.get((section, key))
        )
        for section in parser.sections()
        for key, value in parser.items(section)
    }
