"""`expects`, whose keys are those of the registered checks."""

from functools import cache, cached_property
from typing import TYPE_CHECKING, Any

from pydantic import create_model

from tui_eval.checks.base import Check
from tui_eval.checks.registry import CHECKS
from tui_eval.model.settings import Settings


def _optional_keys() -> dict[str, Any]:
    """A key that its check requires may still be left out of `expects`, which leaves that check out."""
    keys: dict[str, Any] = {}
    for kind in CHECKS:
        for name, field in kind.model_fields.items():
            assert name not in keys, f"two checks have the key {name}"
            if field.is_required():
                keys[name] = (field.rebuild_annotation() | None, None)
            else:
                keys[name] = (field.annotation, field)
    return keys


if TYPE_CHECKING:
    _Keys = Settings
else:
    _Keys = create_model("_Keys", __base__=Settings, **_optional_keys())

_OWNERS = {name: kind for kind in CHECKS for name in kind.model_fields}
_NOT_ASKED: tuple[object, ...] = (None, False, [])


@cache
def _with_defaults(kind: type[Check]) -> Check:
    """Copying this is far quicker than `model_construct`, which inspects each default's factory anew."""
    return kind.model_construct()


class Expects(_Keys):
    """What must hold of a turn, or of the whole conversation."""

    @cached_property
    def asked(self) -> list[Check]:
        """A check for each key, or group of keys, that is given."""
        keys: dict[type[Check], dict[str, object]] = {}
        for name in self.model_fields_set:
            value = getattr(self, name)
            opts_out = value is None and type(self).model_fields[name].default is not None
            if opts_out or isinstance(value, Settings) or value not in _NOT_ASKED:
                keys.setdefault(_OWNERS[name], {})[name] = value
        return [_with_defaults(kind).model_copy(update=keys[kind]) for kind in CHECKS if kind in keys]
