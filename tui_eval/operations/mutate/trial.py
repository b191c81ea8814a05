"""Puts one case's planted faults before its checks and judges, and finds a fix for each that they miss."""

from collections.abc import Iterator
from itertools import islice

from msgspec.structs import replace

from tui_eval.checks.masks import has_mask
from tui_eval.engine.attempt import CaseAttempt
from tui_eval.engine.recheck import replay
from tui_eval.engine.services import Services
from tui_eval.engine.stored import StoredAttempt
from tui_eval.engine.supervision import Unwatched
from tui_eval.model.grades import Package
from tui_eval.model.result import Attempt, CaseDetail, CheckResult, Evidence, Finding
from tui_eval.model.simulation import AUDIT
from tui_eval.model.substitution import placeholders
from tui_eval.model.trace import Trace
from tui_eval.operations.mutate.additions import Addition, with_addition
from tui_eval.operations.mutate.answer_faults import apologies, changed_values, leaked_ids
from tui_eval.operations.mutate.call_faults import (
    dropped_calls,
    failed_tools,
    skipped_approvals,
    wrong_arguments,
)
from tui_eval.operations.mutate.judges import LimitedJudges
from tui_eval.operations.mutate.mutant import Mutant, Original
from tui_eval.operations.mutate.results import CaseResult, Fault, Fix, Untested
from tui_eval.operations.mutate.task_faults import task_faults
from tui_eval.redaction import MASKED
from tui_eval.scenario.model import Scenario
from tui_eval.suite.references import reference_problems
from tui_eval.suite.scenarios import LoadedCase

MOST_OF_A_KIND = 10
"""Each fault replays the whole trace, so without a limit the work would grow with its square."""
_CONVERSATION_FAULTS = (
    *(apologies, changed_values, wrong_arguments, dropped_calls),
    *(failed_tools, leaked_ids, skipped_approvals),
)
_NOTICED = ("FAIL", "WARN")
_NO_FIX = "No single line was found that notices this. A check of your own can."
_SHARED = "Several cases share this scenario, so make a value that differs a parameter."


class Trial:
    """The mutation test of one case."""

    def __init__(
        self,
        case: LoadedCase,
        detail: CaseDetail,
        services: Services,
        judges: LimitedJudges | None,
        *,
        shared: bool,
    ) -> None:
        """A `shared` scenario makes other cases too."""
        self._case = case
        self._scenario = case.scenario
        self._stored = StoredAttempt(detail)
        self._masked = has_mask(detail.evidence)
        self._services = services
        self._judges = judges
        self._shared = shared
        self._required: list[Package] = []
        self._attempt: Attempt | None = None
        self._judged_original: Finding | None = None
        self._amended: dict[str, Scenario | None] = {}

    async def run(self) -> CaseResult | Untested:
        case_id = self._scenario.id
        attempt, evidence = await self._replay(self._scenario, self._stored).run(1, 1)
        found = attempt.finding
        if found.outcome != "PASS" or evidence.trace is None:
            reason = f"its stored trace is {found.outcome} under today's scenario: {found.reason}"
            return Untested(case_id=case_id, reason=reason, undecided=True)
        self._masked |= has_mask(evidence)
        self._required = _required_packages(evidence)
        self._attempt = attempt
        trace = await self._without_masks_in_answers(evidence.trace)
        original = Original(self._scenario, evidence, trace, self._services.workspace.config)
        place = self._case.place
        result = CaseResult(case_id=case_id, place=f"{place.file.name}:{place.line}")
        mutants = list(_mutants(original))
        if not mutants:
            return Untested(case_id=case_id, reason="it has nothing in which a fault could be planted")
        for mutant in mutants:
            await self._try(mutant, result)
        return result

    async def _try(self, mutant: Mutant, result: CaseResult) -> None:
        turn = None if mutant.turn is None else mutant.turn + 1
        fault = Fault(kind=mutant.kind, what=self._services.masker.message(mutant.what), turn=turn)
        faulty = self._as_stored(mutant)
        found = await self._replay(self._scenario, faulty).checked()
        if found and found.outcome not in _NOTICED:
            # Only a whole attempt masks its reason.
            attempt, _ = await self._replay(self._scenario, faulty).run(1, 1)
            found = attempt.finding
        elif found is None and self._would_be_judged(mutant):
            if self._judges is None:
                result.left_to_judges.append(fault)
                return
            found = await self._judge(self._judges, faulty)
        if found is None or found.outcome == "PASS":
            result.missed.append(await self._with_fix(fault, mutant, faulty))
        elif found.outcome in _NOTICED:
            result.caught.append(fault)
        else:
            result.undecided.append(replace(fault, note=self._services.masker.message(found.reason)))

    def _replay(self, scenario: Scenario, stored: StoredAttempt) -> CaseAttempt:
        return replay(scenario, stored, self._services, Unwatched(), masked=self._masked)

    async def _without_masks_in_answers(self, trace: Trace) -> Trace:
        """No wording can be ruled out in an answer with a mask. So if no check needs the value, it goes."""
        if not any(MASKED.search(turn.answer or "") for turn in trace.turns):
            return trace
        turns = (replace(turn, answer=turn.answer and MASKED.sub("…", turn.answer)) for turn in trace.turns)
        clear = replace(trace, turns=tuple(turns))
        stored = self._stored.with_evidence(replace(self._stored.evidence, trace=clear))
        if await self._replay(self._scenario, stored).checked():
            return trace
        self._stored = stored
        return clear

    def _as_stored(self, mutant: Mutant) -> StoredAttempt:
        """A result that needs a masked value stands as first decided, unless the fault could change it."""
        evidence = self._stored.evidence
        # A workspace's own function may read anything, so that it is unchanged proves nothing here.
        standing = tuple(
            replace(result, source_hash=None)
            for result in evidence.checks
            if not _could_change(result, mutant)
        )
        return self._stored.with_evidence(replace(evidence, trace=mutant.trace, checks=standing))

    def _would_be_judged(self, mutant: Mutant) -> bool:
        """A judge grades one answer, and is shown the calls that came before it."""
        if mutant.turn is None:
            return False
        graded = [(package.turn or len(mutant.trace.turns)) - 1 for package in self._required]
        if mutant.is_in_answer:
            return mutant.turn in graded
        return any(mutant.turn <= index for index in graded)

    async def _judge(self, judges: LimitedJudges, faulty: StoredAttempt) -> Finding:
        """Judges that do not pass the right answer prove nothing by failing a wrong one."""
        if self._judged_original is None:
            assert self._attempt, "the stored trace is checked before any fault is planted"
            self._judged_original = await judges.decide(self._attempt, self._required)
        before = self._judged_original
        if "judge_skipped" in before.causes:
            return before
        if before.outcome != "PASS":
            return replace(
                before, outcome="JUDGE_ERROR", reason=f"the stored answer did not pass: {before.reason}"
            )
        attempt, evidence = await self._replay(self._scenario, faulty).run(1, 1)
        return await judges.decide(attempt, _required_packages(evidence))

    async def _with_fix(self, fault: Fault, mutant: Mutant, faulty: StoredAttempt) -> Fault:
        for addition in mutant.additions:
            amended = await self._passing_with(addition)
            found = await self._replay(amended, faulty).checked() if amended else None
            if found and found.outcome == "FAIL":
                notes = [mutant.note, _SHARED if self._shared and mutant.kind != "leaked_id" else None]
                fix = Fix(line=self._line(addition), expects=addition.expects, turn=addition.turn)
                return replace(fault, fix=fix, note=" ".join(filter(None, notes)) or None)
        return replace(fault, note=_NO_FIX)

    async def _passing_with(self, addition: Addition) -> Scenario | None:
        """The scenario with the addition, if that is safe to show, loads, and passes the stored trace."""
        key = repr(addition)
        if key not in self._amended:
            amended = with_addition(self._scenario, addition)
            if amended and (
                self._is_refused(amended, addition) or await self._replay(amended, self._stored).checked()
            ):
                amended = None
            self._amended[key] = amended
        return self._amended[key]

    def _is_refused(self, amended: Scenario, addition: Addition) -> bool:
        if has_mask(self._services.masker.mask(addition.expects)):
            return True
        location = () if addition.turn is None else ("input", "turns", addition.turn - 1)
        names = list(placeholders(addition.expects, (*location, "expects")))
        return any(reference_problems(amended, names, self._case.place, self._services.workspace))

    def _line(self, addition: Addition) -> str:
        task = self._scenario.input.task
        is_in_yaml = self._case.place.file.name.lower().endswith((".yaml", ".yml"))
        return addition.as_golden_set_keys() if task and not is_in_yaml else addition.as_yaml()


def _mutants(original: Original) -> Iterator[Mutant]:
    planters = (task_faults,) if original.trace.task else _CONVERSATION_FAULTS
    for plant in planters:
        yield from islice(plant(original), MOST_OF_A_KIND)


def _required_packages(evidence: Evidence) -> list[Package]:
    return [each for each in evidence.packages if each.required and each.turn != AUDIT]


def _could_change(result: CheckResult, mutant: Mutant) -> bool:
    if mutant.turn is not None and result.turn not in (None, mutant.turn + 1):
        return False
    return result.name.startswith(("answer", "every_answer")) == mutant.is_in_answer
