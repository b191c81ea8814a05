"""Pi behind its gateway: the `http` target with that protocol as its defaults."""

from typing import ClassVar

from pydantic import SecretStr

from tui_eval.model.record import Json
from tui_eval.model.settings import Text, Url
from tui_eval.model.substitution import literal
from tui_eval.targets.endpoint_options import EndpointOptions
from tui_eval.targets.http import connect

__all__ = ["Options", "connect"]

_PROTOCOL = {
    "envelope": {"path": "code", "equals": 200, "data": "data"},
    "login": {"url": "/unified/login", "body": {"username": "${username}", "password": "${password}"}},
    "headers": {"Authorization": "Bearer ${token}"},
    "identity": {"request": {"url": "/common/currentUserInfo"}, "tenant": "deptId", "user": "userId"},
    "url": "/api/ai/conversations",
    "body": {"query": "${message}"},
    "session": {"path": "conversationId"},
    "follow_up": {"url": "/api/ai/conversations/${session}/chat", "body": {"query": "${message}"}},
    "transcript": {
        "format": "pi",
        "request": {
            "url": "/ai/internal/store/v2/conversations/${session}/entries?deptId=${tenant}&userId=${user}",
            "headers": {"X-AI-GW-TOKEN": "${store_token}"},
        },
    },
}


class Options(EndpointOptions):
    """The settings of a `pi_gateway` target."""

    protocol: ClassVar = _PROTOCOL
    templates: ClassVar = EndpointOptions.templates | {"username", "password"}
    template_names: ClassVar = EndpointOptions.template_names | {"username", "password", "store_token"}

    base_url: Url
    url: Text = "/api/ai/conversations"
    username: Text
    password: SecretStr
    store_token: SecretStr

    def constants(self) -> dict[str, Json]:
        return {
            "username": self.username,
            "password": self.password.get_secret_value(),
            "store_token": literal(self.store_token.get_secret_value()),
        }
