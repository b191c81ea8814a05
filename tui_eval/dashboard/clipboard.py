"""The desktop's own clipboard, for terminals that ignore OSC 52."""

import shutil
import subprocess
from contextlib import suppress

_TOOLS = (["pbcopy"], ["wl-copy"], ["xclip", "-selection", "clipboard"], ["xsel", "--input", "--clipboard"])


def copy_natively(text: str) -> None:
    """Tries each installed tool until one works. Over ssh none may, and OSC 52 has to do."""
    for tool in (tool for tool in _TOOLS if shutil.which(tool[0])):
        with suppress(OSError, subprocess.SubprocessError):
            quiet = subprocess.DEVNULL
            subprocess.run(tool, input=text.encode(), stdout=quiet, stderr=quiet, timeout=2, check=True)
            return
