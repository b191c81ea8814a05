"""The whole phone numbers and e-mail addresses in a text that may list several."""

import re
from collections.abc import Iterator

from tui_eval.privacy.shapes import LONG_NUMBER
from tui_eval.privacy.spelling import skeleton

_ADDRESS = r"[\w.+%-]{1,64}@[a-z0-9-]+(?:\.[a-z0-9-]+)+"
_NUMBER = r"\+?\(?\d(?:[ ().-]{0,2}\d){6,40}"
_CONTACT = re.compile(rf"(?<![\w.+%-])(?:{_ADDRESS}|{_NUMBER}(?![\w@]|-\w))", re.ASCII | re.IGNORECASE)
_LIST = re.compile(
    rf"(?:{_ADDRESS}|{_NUMBER})(?: ?(?:[ ,;/，；、]|or|and|或) ?(?:{_ADDRESS}|{_NUMBER}))*",
    re.ASCII | re.IGNORECASE,
)
_DATE_OR_DECIMAL = re.compile(r"(?:\d{4}([-.])\d\d?\1\d\d?|\d\d?([-.])\d\d?\2\d{4})(?!-?\d)|\d+\.\d+$")


def contacts_in(text: str) -> Iterator[str]:
    """A card's or an account's number counts too, since only its field tells it from a phone's."""
    for contact in _CONTACT.findall(text):
        spaced = contact.split()
        if all(len(skeleton(each)) >= LONG_NUMBER for each in spaced):
            yield from (each for each in spaced if "@" in each or not _DATE_OR_DECIMAL.match(each))
        elif not _DATE_OR_DECIMAL.match(contact):
            yield contact


def listed_at(text: str, start: int) -> list[str]:
    """The contacts of a list that starts there. Its commas would otherwise end a field in plain text."""
    listed = _LIST.match(text, start)
    contacts = list(contacts_in(listed[0])) if listed else []
    return contacts if len(contacts) > 1 else []
