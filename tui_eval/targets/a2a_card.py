"""Where an A2A agent's card is, and what it says about how to reach the agent."""

from dataclasses import dataclass
from urllib.parse import urlsplit

from tui_eval.http import HttpError
from tui_eval.model.record import Json

_CARD_PATHS = ("/.well-known/agent-card.json", "/.well-known/agent.json")


@dataclass(frozen=True)
class Interface:
    """One way in which an agent takes requests."""

    url: str
    binding: str = "JSONRPC"
    version: str = "1.0"
    tenant: str | None = None

    @property
    def is_legacy(self) -> bool:
        return self.version.startswith("0.")

    @property
    def is_supported(self) -> bool:
        return self.binding == "JSONRPC" or (self.binding == "HTTP+JSON" and not self.is_legacy)


def below(url: str, path: str) -> str:
    """The address with `path` added to its own. Its query, which may hold a key, is kept."""
    parts = urlsplit(url)
    return parts._replace(path=parts.path.rstrip("/") + path).geturl()


def card_urls(url: str) -> list[str]:
    """The places to look, the agent's own first and then its server's."""
    parts = urlsplit(url)
    if parts.path.endswith(".json"):
        return [url]
    bases = dict.fromkeys([below(url, ""), parts._replace(path="").geturl()])
    return [below(base, path) for base in bases for path in _CARD_PATHS]


def interfaces_in(card: Json) -> list[Interface]:
    """In the agent's order of preference. It is empty if this is no agent card."""
    if not isinstance(card, dict) or "name" not in card:
        return []
    offered = card.get("supportedInterfaces")
    if not offered and "capabilities" in card:
        main = {"url": card.get("url"), "transport": card.get("preferredTransport")}
        others = card.get("additionalInterfaces")
        offered = [main, *others] if isinstance(others, list) else [main]
    default_version = "1.0" if card.get("supportedInterfaces") else "0.3"
    return [
        Interface(
            each["url"],
            str(each.get("protocolBinding") or each.get("transport") or "JSONRPC").upper(),
            str(each.get("protocolVersion") or default_version),
            each.get("tenant"),
        )
        for each in (offered if isinstance(offered, list) else ())
        if isinstance(each, dict) and isinstance(each.get("url"), str)
    ]


def choose(interfaces: list[Interface], url: str, card_url: str) -> Interface:
    """The interface to use, on the server that the user named.

    A card often names an address inside a container, or production's from staging. Neither gets a request.
    """
    supported = [each for each in interfaces if each.is_supported]
    if not supported:
        offered = ", ".join(f"{each.binding} {each.version}" for each in interfaces)
        raise HttpError("bad_reply", f"the agent card offers only {offered}; serve JSONRPC too")
    given = urlsplit(url)
    path = given.path.rpartition("/.well-known/")[0] if card_url == url else given.path
    same_path = (each for each in supported if urlsplit(each.url).path.rstrip("/") == path.rstrip("/"))
    chosen = next(same_path, supported[0]) if path.strip("/") else supported[0]
    named = urlsplit(chosen.url)
    is_own_card = card_url in card_urls(url)[: len(_CARD_PATHS)]
    is_named_server = named.netloc == given.netloc.rpartition("@")[2]
    if named.path.startswith(path.rstrip("/")) or (is_own_card and is_named_server):
        path = named.path
    address = given._replace(path=path, query=given.query or named.query).geturl()
    return Interface(address, chosen.binding, chosen.version, chosen.tenant)
