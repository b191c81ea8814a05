"""The request that each service wants for a notice, and how each says that it refused one."""

import base64
import hmac
import html
import re
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from tui_eval.model.config import WebhookFormat, WebhookSettings
from tui_eval.model.notice import Notice
from tui_eval.model.record import Json, fingerprint
from tui_eval.model.text import one_line
from tui_eval.model.values import json_or_text

_LONGEST_LINE = 1000
_WECOM_BYTES = 2048
_PAGERDUTY_SUMMARY_BYTES = 1024
_CHAT_BYTES = 8000
_MENTION_OR_LINK = re.compile(r"(?<![A-Za-z0-9])@|\](?=\()")
_ZERO_WIDTH_SPACE = "\u200b"
_WIDE_BRACKETS = str.maketrans("<>", "\uff1c\uff1e")


@dataclass(frozen=True)
class Message:
    """The body of a POST, and what is added to its URL's query."""

    body: dict[str, Json]
    query: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Format:
    """One service. `message` gives None for a notice that is not for it; `accepted` reads a 2xx reply."""

    message: Callable[[Notice, WebhookSettings], Message | None]
    accepted: Callable[[str], bool]


def _lines(notice: Notice) -> list[str]:
    return [one_line(line, _LONGEST_LINE) for line in notice.lines]


def _within(text: str, most_bytes: int) -> str:
    encoded = text.encode()
    if len(encoded) <= most_bytes:
        return text
    return encoded[: most_bytes - len("…".encode())].decode(errors="ignore") + "…"


def _inert(notice: Notice) -> str:
    """The text with each @mention and [link](address) broken by a character that does not show."""
    return _MENTION_OR_LINK.sub(rf"\g<0>{_ZERO_WIDTH_SPACE}", "\n".join(_lines(notice)))


def _without_tags(notice: Notice, most_bytes: int) -> str:
    """For chats that read <...> as a mention, and have no way to escape it."""
    return _within(_inert(notice).translate(_WIDE_BRACKETS), most_bytes)


def _signature(key: str, signed: str) -> str:
    return base64.b64encode(hmac.digest(key.encode(), signed.encode(), "sha256")).decode()


def _json(notice: Notice, settings: WebhookSettings) -> Message:
    # Chats that copy Slack's API show `text`, and read <...> in it as a mention or a link.
    text = html.escape(_inert(notice), quote=False)
    return Message({"text": text, "event": notice.event, **notice.facts})


def _slack(notice: Notice, settings: WebhookSettings) -> Message:
    text = html.escape(_within(_inert(notice), _CHAT_BYTES), quote=False)
    return Message({"text": text, "mrkdwn": False, "unfurl_links": False, "unfurl_media": False})


def _teams(notice: Notice, settings: WebhookSettings) -> Message:
    # A TextBlock would be read as Markdown. A TextRun is not.
    lines = _within("\n".join(_lines(notice)), _CHAT_BYTES).split("\n")
    blocks = [{"type": "RichTextBlock", "inlines": [{"type": "TextRun", "text": line}]} for line in lines]
    card = {"type": "AdaptiveCard", "version": "1.2", "body": blocks}
    attachment = {
        "contentType": "application/vnd.microsoft.card.adaptive",
        "contentUrl": None,
        "content": card,
    }
    return Message({"type": "message", "attachments": [attachment]})


def _feishu(notice: Notice, settings: WebhookSettings) -> Message:
    body: dict[str, Json] = {"msg_type": "text", "content": {"text": _without_tags(notice, _CHAT_BYTES)}}
    if settings.secret:
        seconds = str(int(time.time()))
        body["timestamp"] = seconds
        body["sign"] = _signature(f"{seconds}\n{settings.secret.get_secret_value()}", "")
    return Message(body)


def _dingtalk(notice: Notice, settings: WebhookSettings) -> Message:
    body = {"msgtype": "text", "text": {"content": _without_tags(notice, _CHAT_BYTES)}}
    if not settings.secret:
        return Message(body)
    secret = settings.secret.get_secret_value()
    milliseconds = str(int(time.time() * 1000))
    return Message(body, {"timestamp": milliseconds, "sign": _signature(secret, f"{milliseconds}\n{secret}")})


def _wecom(notice: Notice, settings: WebhookSettings) -> Message:
    return Message({"msgtype": "text", "text": {"content": _without_tags(notice, _WECOM_BYTES)}})


def _pagerduty(notice: Notice, settings: WebhookSettings) -> Message | None:
    if notice.alert is None or settings.routing_key is None:
        return None
    body: dict[str, Json] = {
        "routing_key": settings.routing_key.get_secret_value(),
        "event_action": notice.alert.action,
        # PagerDuty takes at most 255 characters, and our key may be longer.
        "dedup_key": f"tui-eval-{fingerprint(notice.alert.key)}",
    }
    if notice.alert.action == "trigger":
        lines = _lines(notice)
        body["payload"] = {
            "summary": _within(lines[0], _PAGERDUTY_SUMMARY_BYTES),
            "source": "tui-eval",
            "severity": "critical",
            "custom_details": {"text": "\n".join(lines), "event": notice.event, **notice.facts},
        }
    return Message(body)


def _says(key: str, *successes: object) -> Callable[[str], bool]:
    def accepted(reply: str) -> bool:
        body = json_or_text(reply)
        return isinstance(body, dict) and body.get(key) in successes

    return accepted


def _no_chat_refused(reply: str) -> bool:
    """Any reply will do, but for a chat's refusal, which comes when a relay hides the chat's host."""
    body = json_or_text(reply)
    if not isinstance(body, dict):
        return True
    # Many other servers say `code: 200`, and Feishu's codes are larger than any HTTP status.
    feishu_refused = "msg" in body and isinstance(body.get("code"), int) and body["code"] >= 9000
    return not feishu_refused and body.get("errcode", 0) in (0, "0")


FORMATS: dict[WebhookFormat, Format] = {
    "json": Format(_json, _no_chat_refused),
    "slack": Format(_slack, lambda reply: reply.strip() == "ok"),
    # A workflow answers with nothing, and a connector with 1.
    "teams": Format(_teams, lambda reply: reply.strip() in ("", "1")),
    "feishu": Format(_feishu, _says("code", 0)),
    "dingtalk": Format(_dingtalk, _says("errcode", 0, "0")),
    "wecom": Format(_wecom, _says("errcode", 0)),
    "pagerduty": Format(_pagerduty, _says("status", "success")),
}
