"""The two lines that tell somebody who has never seen the tool what to do about a run."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tui_eval.model.causes import CAUSES
from tui_eval.model.contact import Contact
from tui_eval.model.result import OUTCOMES, CaseRow, Standing
from tui_eval.model.run import Run, Summary, is_version
from tui_eval.model.text import counted, one_line
from tui_eval.presentation.baseline import Baseline
from tui_eval.presentation.blame import blames_in_words
from tui_eval.presentation.contacts import contact_for, contact_in_words
from tui_eval.presentation.problems import Problems
from tui_eval.presentation.runs import verdict_so_far
from tui_eval.store import cases, history, runs
from tui_eval.store.database import Store

TARGET_DOWN = "TARGET DOWN"
GAVE_UP = "cases in a row ended with"
"""The words in the stop reason of a run that an outage ended."""
_EARLY_OUTAGE = 5
"""While cases are still running, fewer than this may only be the quickest to fail."""
_LONGEST_VERSION = 20


class Headline(NamedTuple):
    """What to do about a run, and the facts behind that, the most useful first."""

    state: str
    """The verdict, RUNNING or TARGET DOWN."""
    advice: str
    facts: tuple[str, ...]
    contact: Contact
    """Who to call about the problem that the advice names."""
    rollback: str | None = None
    """The part of the advice that says to roll back, if it does."""

    @property
    def sentence(self) -> str:
        """The advice, for a place that shows the verdict and not the state."""
        return f"{TARGET_DOWN}. {self.advice}" if self.state == TARGET_DOWN else self.advice


class _Outage(NamedTuple):
    """The targets that give no answers, and what their cases got instead."""

    target: str
    causes: Counter[str]


def read_headline(store: Store, run: Run) -> Headline:
    """The headline of a stored run, against its own baseline."""
    rows = cases.rows(store, run.key)
    earlier = runs.by_id(store, run.spec.baseline)
    baseline = Baseline.read(store, earlier) if earlier else None
    return headline(store, run, runs.summarise(run, rows), Problems(run, baseline, rows))


def headline(store: Store, run: Run, summary: Summary, problems: Problems) -> Headline:
    verdict = verdict_so_far(run, summary)
    if verdict == "SHIP":
        return _shipping(run, summary, problems)
    outage = _outage(run, summary, problems)
    # A BLOCK rests on answers from another target, and an outage must not hide it.
    if outage and verdict != "BLOCK":
        return _target_down(run, problems, outage)

    lead = _deciding_case(verdict, problems)
    contact = contact_for(run, lead) if lead else Contact()
    reasons = summary.reasons
    if run.live and summary.unfinished:
        # Until the cases are in, every pass rate holds the release, and that is no news.
        waiting = {rule.detail for rule in summary.rules if (rule.verdict, rule.unit) == ("HOLD", "rate")}
        reasons = [reason for reason in reasons if reason not in waiting]
    if lead and lead.standing:
        why = _harm(lead.standing)
        # The facts count these cases already.
        counted_already = {rule.detail for rule in summary.rules if rule.name in OUTCOMES}
        reasons = [reason for reason in reasons if reason not in counted_already]
    elif verdict == "RUNNING":
        why = "nothing blocks the release so far"
    else:
        why, *reasons = reasons

    rollback = None
    if verdict != "BLOCK":
        action = _while_undecided(verdict, lead)
    elif rollback := _rollback(store, run, summary, problems, lead):
        action = rollback
    else:
        action = "Do not ship"
    facts = [
        *([f"no answers from {outage.target}"] if outage else []),
        *_extent(problems),
        *contact_in_words(Contact(owner=contact.owner)),
        *_blames(problems),
        *contact_in_words(Contact(runbook=contact.runbook)),
        *_remarks(run, problems),
        *reasons,
    ]
    return Headline(verdict, f"{action}: {why}", tuple(facts), contact, rollback)


def _shipping(run: Run, summary: Summary, problems: Problems) -> Headline:
    passed = f"{summary.counts['PASS']:,} of {counted(len(problems.rows), 'case')} passed"
    subject = f" {_short(run.version)}" if run.version else ""
    action = "Only part of the suite ran" if run.spec.scope else f"Good to ship{subject}"
    facts = []
    if problems.worst_first:
        facts.append(f"the gate allows {counted(len(problems.worst_first), 'case')} that did not pass")
    facts += [rule.detail for rule in summary.rules if rule.name == "waiver"]
    facts += _remarks(run, problems)
    facts += [rule.detail for rule in summary.rules if rule.name not in ("waiver", "allowed")]
    return Headline("SHIP", f"{action}: {passed}", tuple(facts), Contact())


def _outage(run: Run, summary: Summary, problems: Problems) -> _Outage | None:
    if not run.spec.origin.asks_agent:
        return None
    enough = _EARLY_OUTAGE if run.live and summary.unfinished else 1
    # The target may have answered at first, and gone down during the run.
    gave_up = GAVE_UP in (run.stop_reason or "")
    down = [
        kind
        for kind in run.spec.targets
        if problems.unanswered[kind].total() >= enough and (gave_up or not problems.answered[kind])
    ]
    if not down:
        return None
    causes = sum((problems.unanswered[kind] for kind in down), Counter[str]())
    return _Outage(", ".join(run.spec.targets[kind] for kind in down), causes)


def _target_down(run: Run, problems: Problems, outage: _Outage) -> Headline:
    [(cause, _)] = outage.causes.most_common(1)
    contact = contact_for(run, problems.worst) if problems.worst else Contact()
    facts = (
        f"{counted(outage.causes.total(), 'case')} got no answer, so the release is on HOLD",
        *contact_in_words(contact),
        CAUSES[cause].next_step,
    )
    return Headline(TARGET_DOWN, f"Check {outage.target} now: {cause_in_words(cause)}", facts, contact)


def _deciding_case(verdict: str, problems: Problems) -> CaseRow | None:
    """The worst case, unless a rule decides instead. Only a FAIL or harm blocks by itself."""
    row = problems.worst
    if row is None:
        return None
    rank = problems.severities[problems.worst_first[0]]
    if rank.excused or (verdict == "BLOCK" and row.outcome != "FAIL" and not rank.harmful):
        return None
    return row


def _while_undecided(verdict: str, lead: CaseRow | None) -> str:
    if verdict == "RUNNING":
        return "Wait for the rest"
    if lead and lead.outcome == "WARN":
        return "Review before shipping"
    return "Do not ship yet"


def _harm(standing: Standing) -> str:
    causes = standing.finding.causes
    return harm_in_words(causes, exposed=bool(standing.exposures), wrote=bool(standing.side_effects))


def harm_in_words(causes: Sequence[str], *, exposed: bool, wrote: bool) -> str:
    if exposed and "tenant_mismatch" in causes:
        return "another tenant's data is exposed"
    if exposed:
        return "private data is exposed"
    if wrote:
        return "the agent changed data without being asked"
    return cause_in_words(causes[0])


def rollback_in_words(deployed: str, earlier: str) -> str:
    return f"Roll back {_short(deployed)} → {_short(earlier)}"


def cause_in_words(cause: str) -> str:
    label = CAUSES[cause].label
    return label[0].lower() + label[1:]


def _rollback(
    store: Store, run: Run, summary: Summary, problems: Problems, lead: CaseRow | None
) -> str | None:
    """The advice, if the baseline shipped on another one and did not have the problem."""
    baseline = problems.baseline
    if baseline is None or not baseline.shipped or not _is_earlier_version(baseline.run, run):
        return None
    if lead is None:
        # These rules compare with the baseline, so what they find is new.
        is_new = baseline.run.id == run.spec.baseline and any(
            rule.verdict == "BLOCK" and rule.unit in ("seconds", "steps") for rule in summary.rules
        )
    else:
        # A case that has been edited since might fail on the old version too.
        is_same_case = history.case_definition(store, baseline.run.key, lead.info.id) == lead.info.definition
        is_new = is_same_case and (problems.change(lead) == "regressed" or baseline.has_worsened(lead))
    return rollback_in_words(run.versions.seen[0], baseline.run.versions.seen[0]) if is_new else None


def _is_earlier_version(earlier: Run, run: Run) -> bool:
    """Whether both runs tested the same target, each on one version, and the version changed between them."""
    if len(earlier.versions.seen) != 1 or len(run.versions.seen) != 1 or run.spec.origin.replays:
        return False
    if earlier.spec.target != run.spec.target or earlier.created_at > run.created_at:
        return False
    return not is_version(earlier.versions.seen[0], run.versions.seen[0])


def _short(version: str) -> str:
    return one_line(version, _LONGEST_VERSION)


def _extent(problems: Problems) -> Iterator[str]:
    """How many problems there are, and since when."""
    total = len(problems.worst_first)
    if not total:
        return
    regressions = problems.changes["regressed"] + problems.worsened
    if problems.baseline is None or not regressions:
        yield counted(total, "problem")
    elif regressions == total:
        yield f"{counted(total, 'regression')} since {_when(problems.baseline.run)}"
    else:
        yield f"{counted(total, 'problem')}, {regressions:,} new since {_when(problems.baseline.run)}"


def _blames(problems: Problems) -> Iterator[str]:
    if blames := sum(problems.blames.values(), Counter[str]()):
        yield blames_in_words(blames)


def _when(run: Run) -> str:
    then = time.localtime(run.worked_until)
    is_today = then[:3] == time.localtime()[:3]
    return time.strftime("%H:%M" if is_today else "%b %d %H:%M", then)


def _remarks(run: Run, problems: Problems) -> Iterator[str]:
    if problems.baseline and (known := problems.changes["still failing"] - problems.worsened):
        is_other_build = _is_earlier_version(problems.baseline.run, run)
        no_cure = ", which a rollback will not fix" if is_other_build else ""
        yield f"{known:,} did not pass before either{no_cure}"
    if problems.held_back:
        yield f"{problems.held_back:,} with a write held back"
