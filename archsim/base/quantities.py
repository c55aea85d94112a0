"""Config field types that carry a unit. Each accepts its own list of units and nothing else."""

import math
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from archsim.base.errors import InputError

_QUANTITY = re.compile(r"([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,3})?)\s*(.*)")
_SI = {"f": -15, "p": -12, "n": -9, "u": -6, "m": -3, "": 0, "k": 3, "M": 6, "G": 9, "T": 12}


@dataclass(frozen=True, eq=False)
class Dimension:
    """Reads text such as "2 GHz" as a number of `stored` units."""

    stored: str
    units: Mapping[str, Decimal]
    example: str
    whole: bool = False

    def __call__(self, written: Any) -> int | float:
        # NFKC folds no-break spaces, the micro sign and superscripts.
        text = unicodedata.normalize("NFKC", str(written)).replace("\N{GREEK SMALL LETTER MU}", "u").strip()
        if re.search(r"\d,\d", text):
            raise InputError(
                f'"{written}" has a comma, which may mark decimals or thousands',
                f'write "{text.replace(",", ".")}" or "{text.replace(",", "")}"',
            )
        match = _QUANTITY.fullmatch(text)
        if not match:
            raise InputError(f'"{written}" is not a number with a unit', f'write it like "{self.example}"')
        number, unit = match.groups()
        if not unit:
            raise InputError(f"{number} has no unit", f"add one of {', '.join(self.units)}")
        if unit not in self.units:
            raise self._wrong_unit(number, unit)
        value = Decimal(number) * self.units[unit]
        if not math.isfinite(value):
            raise InputError(f'"{written}" is too large', f'write it like "{self.example}"')
        if self.whole and 0 < abs(value) < 1:
            raise InputError(f'"{written}" is less than 1 {self.stored}', f'write it like "{self.example}"')
        return round(value) if self.whole else float(value)

    def _wrong_unit(self, number: str, unit: str) -> InputError:
        if unit.startswith("KB") and (binary := unit.replace("KB", "KiB")) in self.units:
            return InputError(
                f'"{number} {unit}" is ambiguous', f'write "{number} {binary}" or "{number} k{unit[1:]}"'
            )
        recased = [f'"{number} {known}"' for known in self.units if known.casefold() == unit.casefold()]
        remedy = f"did you mean {' or '.join(recased)}?" if recased else f"use one of {', '.join(self.units)}"
        return InputError(f'"{unit}" is not a unit of this figure', remedy)


def _si(unit: str, prefixes: str, stored_exponent: int = 0) -> dict[str, Decimal]:
    """`unit` under each prefix, where "_" stands for none."""
    names = [prefix.strip("_") for prefix in prefixes]
    return {name + unit: Decimal(10) ** (_SI[name] - stored_exponent) for name in names}


def _bytes(per: str = "") -> dict[str, Decimal]:
    binary = {f"{prefix}iB{per}": Decimal(1024) ** power for power, prefix in enumerate("KMG", 1)}
    return _si(f"B{per}", "_kMG") | binary


def _plain_number(written: Any) -> Any:
    if isinstance(written, bool):
        raise InputError(f"{str(written).lower()} is not a number", "write a number")
    return written


# Far above any real machine, and low enough that products of two figures stay inside int64.
MAX_COUNT = 2**20
MAX_BYTES = 2**42

Count = Annotated[int, BeforeValidator(_plain_number), Field(gt=0, le=MAX_COUNT)]
Cycles = Annotated[int, BeforeValidator(_plain_number), Field(ge=0, le=2**30)]
Number = Annotated[float, BeforeValidator(_plain_number), Field(allow_inf_nan=False)]
Share = Annotated[Number, Field(ge=0, le=1)]

Hertz = Annotated[
    int, BeforeValidator(Dimension("Hz", _si("Hz", "_kMG"), "500 MHz", True)), Field(gt=0, le=10**12)
]
Picoseconds = Annotated[
    int, BeforeValidator(Dimension("ps", _si("s", "pnum_", -12), "500 ns", True)), Field(ge=0, le=10**15)
]
Bytes = Annotated[int, BeforeValidator(Dimension("B", _bytes(), "512 KiB", True)), Field(gt=0, le=MAX_BYTES)]
BytesPerCycle = Annotated[
    int, BeforeValidator(Dimension("B/cycle", _bytes("/cycle"), "64 B/cycle", True)), Field(gt=0, le=2**30)
]
Watts = Annotated[float, BeforeValidator(Dimension("W", _si("W", "num_"), "30 mW")), Field(ge=0)]
Joules = Annotated[float, BeforeValidator(Dimension("J", _si("J", "fpnum_"), "3.28 nJ")), Field(ge=0)]
Volts = Annotated[float, BeforeValidator(Dimension("V", _si("V", "m_"), "1.2 V")), Field(gt=0)]
Amperes = Annotated[float, BeforeValidator(Dimension("A", _si("A", "um_"), "48 mA")), Field(ge=0)]
OpsPerJoule = Annotated[
    float, BeforeValidator(Dimension("OPS/W", _si("OPS/W", "GT"), "1 TOPS/W")), Field(gt=0)
]
Nanometres = Annotated[int, BeforeValidator(Dimension("nm", {"nm": Decimal(1)}, "45 nm", True)), Field(gt=0)]
SquareMillimetres = Annotated[
    float,
    BeforeValidator(Dimension("mm2", {"um2": Decimal("1e-6"), "mm2": Decimal(1)}, "0.17 mm2")),
    Field(ge=0),
]
