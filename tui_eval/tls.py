"""Loads the private CA and the client certificate that a target or a judge names."""

import ssl
from pathlib import Path

from tui_eval.http import public_tls
from tui_eval.model.config import Tls
from tui_eval.model.errors import UsageError


def tls_context(tls: Tls, root: Path) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=root / tls.ca) if tls.ca else public_tls()
        if tls.cert:
            context.load_cert_chain(root / tls.cert, root / tls.key if tls.key else None, password="")
    except OSError as error:
        files = ", ".join(filter(None, (tls.ca, tls.cert, tls.key)))
        raise UsageError(f"tls cannot load {files}: {error}.", "Give unencrypted PEM files.") from None
    return context
