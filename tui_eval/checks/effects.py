"""Whether a tool reads or writes. This one answer serves both holding a turn back and failing it."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import takewhile
from typing import Literal

from tui_eval.model.config import ToolEntry
from tui_eval.model.fields import catalog_entry
from tui_eval.model.text import words_of_name
from tui_eval.model.trace import ToolExecution, Turn, bare_name

Effect = Literal["read", "guessed_write", "write"]


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_READ_VERBS = _words("""
    analyse analyze browse calc calculate can check compare compute count describe diff download estimate
    explain fetch find get has inspect is list load look lookup peek prepare preview query quote read
    recommend retrieve search select show simulate suggest summarise summarize think track validate verify
    view
""")
_WRITE_VERBS = _words("""
    abort accept acknowledge activate add adjust allocate amend append apply approve assign attach authorise
    authorize ban buy cancel change clear clone close confirm cp create deactivate decline decrement deduct
    del delete deny deprovision deregister destroy detach disable disburse discard dismiss downgrade drop
    duplicate edit enable enqueue enrol enroll erase escalate exec execute expire fill finalise finalize
    flush give increment init initiate insert install invalidate invite kill make manage mark migrate
    mkdir modify move mutate mv notify overwrite pause pay persist promote provision prune publish purge put
    reactivate reassign rebase rebook reboot redeem redeploy register reimburse reject remove rename renew
    reopen reorder replace rerun reschedule resend reserve reset restart restock restore retract revert
    revoke rm rmdir rollback rotate save sell send set settle submit subscribe suspend swap terminate toggle
    truncate unarchive unassign unblock undo unfollow unfreeze uninstall unlink unlock unpin unpublish
    unregister unstar unsubscribe update upgrade upload upsert void waive wipe withdraw write
    ack anonymise anonymize decrease delist disconnect evict extend forget hide increase kick mute raise
    redact relocate remember rescind resubmit rsvp shutdown snooze unban unhide unmute unshare unset
""")
_VERBS_OR_NOUNS = _words("""
    archive block book charge checkin checkout commit deploy deposit dispatch dispute exchange fork freeze
    grant import issue launch lock merge order patch place post process purchase push refund release reply
    return run scale schedule share ship sign signup start stop sync transfer transition trigger
""")
"""These yield to a word that reads, as in `refund_policy_search`."""
_VERBS_IF_FIRST = _words("""
    bill broadcast comment complete connect copy credit debit email file flag follow forward fund hold label
    link log message new open pin record report resolve resume star store switch tag trash turn wire
""")
"""Later in a name these are nearly always nouns, as in `git_log`. They too yield to a word that reads."""
_READ_NOUNS = _words("""
    availability detail details docs eligibility faq history info information locator options policies
    policy rate rates report rules stats status summary
    breakdown calculator cost costs fees price prices recommendation recommendations total
""")
"""A name that ends on one of these asks for it, as `order_status` does, unless it passes it on."""
_OPEN_ENDED = _words("bash click cmd computer powershell sh shell terminal")
"""Such a tool does whatever it is told to, so it counts as a write unless its name has a verb that reads."""
_TAKE_INSTRUCTIONS = _words("code command navigate python script scroll test tests")
_PASSING_ON = _words("email forward import post push share sync")
_NAMESPACE_END = re.compile(r"__|[.:/]")
_TWO_WORD_VERB = re.compile(r"\b(check) (in|out)\b(?! (?:of )?stock)")
_CONJUNCTION = re.compile(r" (?:and|or|then) ")


def effect_of(tool: str, catalog: Mapping[str, ToolEntry]) -> Effect:
    """The catalog holds what the config declares and, failing that, what an MCP server hints."""
    entry = catalog_entry(catalog, tool)
    if entry and entry.effect:
        return entry.effect
    return _effect_by_name(bare_name(tool))


def effect_of_call(call: ToolExecution, catalog: Mapping[str, ToolEntry]) -> Effect:
    """A call can show what a name cannot: `transfer_to_billing` may only hand the conversation over."""
    effect = effect_of(call.name, catalog)
    if call.handoff and effect == "guessed_write":
        return "read"
    return effect


def has_write_call(turn: Turn, catalog: Mapping[str, ToolEntry]) -> bool:
    """Whether any of its calls is no read, including those that did not run."""
    return any(effect_of_call(call, catalog) != "read" for call, _ in turn.every_call())


def is_write_tool(tool: str, catalog: Mapping[str, ToolEntry]) -> bool:
    return effect_of(tool, catalog) != "read"


def is_open_ended(tool: str) -> bool:
    """Whether the same call may do something else each time, as running the tests or clicking "Next" does."""
    last_word = words_of_name(tool)[-1:]
    return not (_OPEN_ENDED.isdisjoint(last_word) and _TAKE_INSTRUCTIONS.isdisjoint(last_word))


@lru_cache(maxsize=4096)
def _effect_by_name(tool: str) -> Effect:
    own_name = _NAMESPACE_END.split(tool)[-1]
    if own_name.startswith("confirm_"):
        return "write"
    writes = _name_writes(own_name)
    # A namespace may be any word, so it has a say only when the rest has no verb.
    if writes is None:
        writes = _name_writes(tool)
    return "guessed_write" if writes else "read"


def _name_writes(name: str) -> bool | None:
    """None means that the name has no word that tells."""
    spaced = _TWO_WORD_VERB.sub(r"\1\2", " ".join(words_of_name(name)))
    first, *later = (clause.split() for clause in _CONJUNCTION.split(spaced))
    if any(_clause_writes(clause[:1]) and _clause_writes(clause) for clause in later):
        return True
    return _clause_writes(first)


def _undoes_or_repeats_a_write(word: str) -> bool:
    """Such as `reissue` and `unship`."""
    return word.startswith(("re", "un")) and (word[2:] in _WRITE_VERBS or word[2:] in _VERBS_OR_NOUNS)


def _clause_writes(words: Sequence[str]) -> bool | None:
    for word in words:
        if word in _READ_VERBS:
            return False
        if word in _WRITE_VERBS or _undoes_or_repeats_a_write(word):
            return True
    if _OPEN_ENDED.intersection(words[-1:]):
        return True
    subject = list(takewhile(lambda word: word not in ("by", "for", "with"), words))
    if _READ_NOUNS.intersection(subject[-1:]) and subject[0] not in _PASSING_ON:
        return False
    if _VERBS_OR_NOUNS.intersection(words) or _VERBS_IF_FIRST.intersection(words[:1]):
        return True
    return None
