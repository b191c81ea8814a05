"""The settings in `tui-eval.yaml`."""

import re
from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, SecretStr, model_validator

from tui_eval.model.artifact_settings import ArtifactType
from tui_eval.model.gate import Gate
from tui_eval.model.record import Json
from tui_eval.model.result import Kind
from tui_eval.model.settings import JsonPath, Pattern, Seconds, Settings, Text, Url

FieldClass = Literal["PUBLIC", "BUSINESS", "INTERNAL", "SENSITIVE"]
Amount = Annotated[float, Field(ge=0, allow_inf_nan=False)]
UNSTATED = ""
"""A `leakage_policy` that is left out. Null opts out, so it cannot be the default, which is never stored."""
Rate = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class VersionEndpoint(Settings):
    """Where a target reports the version that is deployed."""

    url: Text
    path: JsonPath = "version"
    headers: dict[str, SecretStr] = {}


class TargetSettings(Settings):
    """What every type of target has. Each type's module adds its own keys."""

    runs: ClassVar[Kind] = "conversation"
    templates: ClassVar[frozenset[str]] = frozenset()
    """The keys that are filled for each request, and may use `template_names`."""
    template_names: ClassVar[frozenset[str]] = frozenset()

    type: str
    timeout: Seconds = 60
    """Seconds for one whole turn."""
    rate: Rate | None = None
    """The most requests that a runner sends in a minute."""
    sandbox: bool = False
    """True allows confirmed writes."""
    tenant: str | None = None
    """The tenant of a target that has no login."""
    leakage_policy: Text | None = Field(default_factory=lambda: UNSTATED)
    """The policy for scenarios that name none. Null opts out."""
    capabilities: list[str] = []
    """What the agent may do: the boundary that judges hold it to."""
    tool_error_pattern: Pattern | None = None
    """A result that matches is an error, in formats that have no error flag."""
    answer_tools: list[str] = []
    """A turn that ends on the result of one of these tools is answered by that result."""
    model: str | None = None
    """The agent's model, where the trace does not name it."""
    catalog: str | None = None
    """An `mcp` target from which the tool catalog is read."""
    version: VersionEndpoint | None = None
    """Where the deployed version can be read."""


class Tls(Settings):
    """The PEM files of a private CA and a client certificate, relative to the workspace."""

    ca: Text | None = None
    cert: Text | None = None
    key: Text | None = None


class Price(Settings):
    """What a judge's model costs per million tokens."""

    input: Amount
    output: Amount
    cached_input: Amount | None = None
    """By default the price of `input`."""
    cache_write: Amount | None = None
    """By default 1.25 times the price of `input`."""


class JudgeSettings(Settings):
    """What every type of judge has. Each type's module adds its own keys."""

    type: str
    base_url: Url
    model: Text
    api_key: SecretStr | None = None
    headers: dict[str, SecretStr] = {}
    """Added to each request. One of these replaces a header of the same name that `api_key` gives."""
    tls: Tls | None = None
    timeout: Seconds = 60
    rate: Rate | None = None
    """The most requests that a runner sends in a minute."""
    price: Price | None = None
    temperature: Amount | None = None
    max_tokens: Annotated[int, Field(gt=0)] | None = None
    response_format: Literal["json_schema", "json_object", "none"] | None = None
    """How the host is asked to enforce JSON. By default, the strictest way that it accepts."""
    extra_body: dict[str, Json] = {}
    """Merged into each request, such as `enable_thinking: true`. A null removes a parameter."""
    label: str | None = None
    """Shown beside the judge's name everywhere."""


class DatabaseSettings(Settings):
    """A database that golden queries read from."""

    url: SecretStr
    """A SQLAlchemy URL. A SQLite path is relative to the workspace."""
    timeout: Seconds = 30


WebhookFormat = Literal["json", "slack", "teams", "feishu", "dingtalk", "wecom", "pagerduty"]
_WEBHOOK_ADDRESSES: dict[WebhookFormat, str] = {
    # Slack's workflows, under other paths, take any JSON.
    "slack": r"hooks\.slack(-gov)?\.com/services/",
    "teams": r"[^/]+\.(webhook\.office|logic\.azure|api\.powerplatform)\.com/",
    "feishu": r"open\.(feishu\.cn|larksuite\.com)/",
    "dingtalk": r"oapi\.dingtalk\.com/",
    "wecom": r"qyapi\.weixin\.qq\.com/",
    "pagerduty": r"events(\.eu)?\.pagerduty\.com/",
}


class WebhookSettings(Settings):
    """Where the verdict of a run or a release is posted."""

    url: Url
    format: WebhookFormat | None = None
    """By default it is told from the URL, and is `json` for a host that is not well known."""
    secret: SecretStr | None = None
    """What signs the messages of a Feishu or DingTalk bot."""
    routing_key: SecretStr | None = None
    """The integration key of a PagerDuty service."""
    headers: dict[str, SecretStr] = {}
    timeout: Seconds = 10

    @property
    def service(self) -> WebhookFormat:
        """The format in force."""
        if self.format:
            return self.format
        url = urlsplit(self.url)
        address = f"{url.hostname}{url.path}"
        return next((name for name, known in _WEBHOOK_ADDRESSES.items() if re.match(known, address)), "json")

    @model_validator(mode="after")
    def _has_the_keys_of_its_service(self) -> Self:
        if self.service == "pagerduty" and not self.routing_key:
            raise ValueError("PagerDuty needs `routing_key`, the integration key of your service")
        if self.routing_key and self.service != "pagerduty":
            raise ValueError("`routing_key` needs `format: pagerduty`")
        if self.secret and self.service not in ("feishu", "dingtalk"):
            raise ValueError("`secret` needs `format: feishu` or `format: dingtalk`")
        return self


class HeartbeatSettings(Settings):
    """What a monitor calls after each round, so that another service notices when it falls silent."""

    url: Url


class ToolEntry(Settings):
    """What one tool does, and how the fields of its results are treated."""

    effect: Literal["read", "write"] | None = None
    fields: dict[str, FieldClass] = {}
    evidence: list[str] | None = None
    """The only result fields that judges get."""
    result_schema: dict[str, Json] | None = None
    """What the result of a direct call must fit."""
    owner: str | None = None
    """Who to call when this tool is blamed."""
    runbook: str | None = None
    """Where to read what to do then."""


@dataclass(frozen=True)
class Catalog:
    """What a server says of its tools."""

    tools: dict[str, ToolEntry]
    hash: str | None = None


class LeakagePolicy(Settings):
    """A named set of field classes, which says what an answer may reveal."""

    fields: dict[str, FieldClass] = {}


class Config(Settings):
    """A workspace's settings."""

    # Targets, judges and databases stay raw here, because their variables are read only when needed.
    timezone: str | None = None
    concurrency: Annotated[int, Field(ge=1, le=10_000)] = 8
    targets: dict[str, dict[str, Json]] = {}
    judges: Annotated[dict[str, dict[str, Json]], Field(max_length=2)] = {}
    simulator: dict[str, Json] | None = None
    """The model that plays simulated users. It has the keys of a judge."""
    databases: dict[str, dict[str, Json]] = {}
    webhook: dict[str, Json] | None = None
    heartbeat: Text | None = None
    """A URL that a monitor calls after each round."""
    tools: dict[str, ToolEntry] = {}
    leakage_policies: dict[str, LeakagePolicy] = {}
    artifacts: dict[str, ArtifactType] = {}
    """By `schema_id`; `default` is for artifacts that have none."""
    tenant_fields: list[str] = ["tenantId", "tenant"]
    """Keys in tool arguments and results that name a tenant, in any case and with any separators."""
    max_package_bytes: Annotated[int, Field(gt=0)] = 200_000
    gate: Gate = Gate()

    def for_target(self, target_type: str) -> "Config":
        """Pi's gateway calls a tenant `deptId`. Anywhere else, that is a department within one."""
        if target_type != "pi_gateway" or "tenant_fields" in self.model_fields_set:
            return self
        return self.model_copy(update={"tenant_fields": [*self.tenant_fields, "deptId"]})

    def with_catalog(self, catalog: Catalog) -> "Config":
        """What the config says of a tool wins over what its server says."""
        tools = dict(self.tools)
        for name, served in catalog.tools.items():
            own = self.tools.get(name, ToolEntry())
            tools[name] = served.model_copy(
                update=own.model_dump(exclude_none=True) | {"fields": served.fields | own.fields}
            )
        return self.model_copy(update={"tools": tools})
