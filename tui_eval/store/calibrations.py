"""Past calibrations, by the name of their set."""

from tui_eval.store.database import Store, encode


def latest(store: Store, name: str) -> str | None:
    body: str | None = store.value("SELECT body FROM calibrations WHERE name = ? ORDER BY key DESC", name)
    return body


def add(store: Store, name: str, calibration: object) -> None:
    store.execute("INSERT INTO calibrations (name, body) VALUES (?, ?)", name, encode(calibration))
