"""Reads which build is deployed."""

import re
import ssl
from contextlib import aclosing

from tui_eval.http import Http, HttpError, Request
from tui_eval.model.config import TargetSettings
from tui_eval.model.errors import FaultError
from tui_eval.model.paths import find
from tui_eval.model.substitution import as_text
from tui_eval.model.values import json_or_text


async def read_version(options: TargetSettings, base_url: str = "", tls: ssl.SSLContext | None = None) -> str:
    endpoint = options.version
    if endpoint is None:
        raise FaultError("scenario_error", "the target has no `version` endpoint")
    headers = {name: value.get_secret_value() for name, value in endpoint.headers.items()}
    url = endpoint.url if "://" in endpoint.url else base_url + endpoint.url
    request = Request("GET", url, headers)
    try:
        async with aclosing(Http(tls)) as http:
            reply = await http.send(request, options.timeout)
    except HttpError as error:
        raise FaultError(error.failure, str(error)) from None
    body = json_or_text(reply.text)
    text = reply.text.strip()
    if isinstance(body, dict | list):
        version = find(endpoint.path, body)
    elif re.fullmatch(r"[^<\n]{0,200}", text):
        # Bare text is taken as it stands: version 1.10 is not the number 1.1.
        version = text.strip('"')
    else:
        raise FaultError("bad_reply", f"{request.title} sent a page, not a version: {reply.text}")
    if version is None or version == "":
        raise FaultError("bad_reply", f"{request.title} has no version at {endpoint.path}")
    return as_text(version)
