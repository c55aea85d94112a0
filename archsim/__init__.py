"""archsim: cycles and joules for the computer inside a robot.

The names of `archsim.api` are imported on first use, so that a command or a worker loads only what it needs.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from archsim.api import *  # noqa: F403
else:

    def __getattr__(name: str) -> Any:
        api = importlib.import_module("archsim.api")
        if name != "__all__" and name not in api.__all__:
            raise AttributeError(f"module 'archsim' has no attribute '{name}'")
        return getattr(api, name)

    def __dir__() -> list[str]:
        return list(__getattr__("__all__"))
