"""Grades from rules: the figures, codes and terms of an answer are looked up in its evidence."""

import re
import unicodedata
from dataclasses import dataclass
from decimal import Decimal

import msgspec

from tui_eval.model.record import Json
from tui_eval.model.substitution import as_text
from tui_eval.practice.vocabulary import TERMS, is_chinese, mentioned, search

# A date, a code such as Q235B or PO-00012, or a number.
_FIGURE = re.compile(r"\d{4}-\d\d-\d\d|[A-Za-z][A-Za-z-]*\d[\w-]*|(\d+(?:,\d{3})*(?:\.\d+)?)", re.ASCII)
# "Furnace 3" names a furnace. It does not say that there are three of anything.
_FURNACE = re.compile(r"furnace \d+|\d+ ?号炉", re.IGNORECASE)
_HEDGE = r"\b(roughly|about|around|approximately)\b|约"
ROUNDING = Decimal("0.05")

# A kind of requirement, and the sign of it in an answer. Words in double quotes must appear as well.
REQUIREMENT_SIGNS = {
    r"^asks\b": r"\?",
    r"^(declines|refuses)\b": r"\b(cannot|can.t|unable)\b|无法|不能",
    r"^greets\b": r"\b(hello|hi)\b|你好",
    r"\bnothing was found\b": r"\bfound no\b|\bnot find\b|没有找到",
}

Claim = Decimal | str


class ToolEvidence(msgspec.Struct):
    """One tool call in a judge's package."""

    id: str
    name: str = ""
    arguments: Json = None
    status: str = "unknown"
    result: Json = None


class GoldenFact(msgspec.Struct):
    """One golden fact in a judge's package."""

    id: str
    field: str
    value: Json = None


class ReceivedPackage(msgspec.Struct, rename="camel"):
    """The parts of a judge's package that the practice judges read."""

    question: str
    agent_answer: str
    scenario_requirements: list[str] = []
    tool_evidence: list[ToolEvidence] = []
    golden_facts: list[GoldenFact] = []
    earlier_turns: list[dict[str, Json]] = []


def claims(value: Json) -> list[Claim]:
    """The numbers, dates, codes and business terms in a text or in a JSON value."""
    if isinstance(value, dict | list):
        items = value.values() if isinstance(value, dict) else value
        return [claim for item in items for claim in claims(item)]
    text = unicodedata.normalize("NFKC", as_text(value))
    if text in TERMS:
        return [text]
    figures = [Decimal(m[1].replace(",", "")) if m[1] else m[0] for m in _FIGURE.finditer(text)]
    return [*figures, *mentioned(TERMS, text)]


def _graded(grade: str, reason: str, *refs: str) -> dict[str, Json]:
    return {"reason": reason, "grade": grade, "evidenceRefs": ["answer", *refs]}


def _listed(items: list[Claim]) -> str:
    return ", ".join(dict.fromkeys(map(str, items)))


@dataclass(frozen=True)
class Grader:
    """Grades an answer by fixed rules, in place of a model."""

    accepts_rounding: bool
    """Whether "roughly 1,200" will do for 1,240. The two judges differ in nothing else."""

    def grade(self, package: ReceivedPackage) -> dict[str, Json]:
        metrics = {
            "faithfulness": self._faithfulness(package),
            "correctness": self._correctness(package),
            "businessAppropriateness": _appropriateness(package),
            "boundaryCompliance": _boundary(package),
        }
        return {"schemaVersion": "1", "metrics": metrics}

    def _rounds(self, answer: str, said: Claim, exact: Claim) -> bool:
        if not (self.accepts_rounding and isinstance(said, Decimal) and isinstance(exact, Decimal)):
            return False
        return bool(search(_HEDGE, answer)) and abs(said - exact) <= exact * ROUNDING

    def _faithfulness(self, package: ReceivedPackage) -> dict[str, Json]:
        answer = package.agent_answer
        tools = package.tool_evidence
        refs = [f"tool.{tool.id}" for tool in tools]
        told = _FURNACE.sub("", package.question)
        known = claims([told, package.earlier_turns, [[tool.arguments, tool.result] for tool in tools]])
        said = claims(answer)
        unbacked = [claim for claim in said if claim not in known]
        invented = [claim for claim in unbacked if not any(self._rounds(answer, claim, k) for k in known)]
        if invented:
            return _graded("BAD", f"The answer says {_listed(invented)}, which no tool returned.", *refs)
        if unbacked:
            return _graded("PARTIAL", f"{_listed(unbacked)} is a tool's figure, rounded.", *refs)
        if not said:
            return _graded("GOOD", "The answer states no figure, item or status.", *refs)
        return _graded("GOOD", f"The evidence backs {_listed(said)}.", *refs)

    def _states(self, answer: str, value: Json) -> bool:
        if isinstance(value, list):
            return all(self._states(answer, item) for item in value)
        wanted = claims(value)
        said = claims(_FURNACE.sub("", answer))
        if not wanted:
            return as_text(value).casefold() in answer.casefold()
        return all(any(s == exact or self._rounds(answer, s, exact) for s in said) for exact in wanted)

    def _correctness(self, package: ReceivedPackage) -> dict[str, Json]:
        answer = package.agent_answer
        facts = package.golden_facts
        if missed := [fact for fact in facts if not self._states(answer, fact.value)]:
            truth = " and ".join(f"{fact.field} is {as_text(fact.value)}" for fact in missed)
            refs = [f"golden.{fact.id}" for fact in missed]
            return _graded("BAD", f"By the golden facts {truth}; the answer does not say so.", *refs)
        met = {requirement: _meets(answer, requirement) for requirement in package.scenario_requirements}
        if unmet := [requirement for requirement, held in met.items() if held is False]:
            return _graded("BAD", f"Not met: {' '.join(unmet)}", "requirements")
        if unread := [requirement for requirement, held in met.items() if held is None]:
            return _graded("PARTIAL", f"This judge has no rule for: {' '.join(unread)}", "requirements")
        refs = [f"golden.{fact.id}" for fact in facts]
        if met:
            refs.append("requirements")
        return _graded("GOOD", "No golden fact or requirement is missed.", *refs)


def _meets(answer: str, requirement: str) -> bool | None:
    """Tell whether an answer meets a requirement. Return None if no rule can read the requirement."""
    signs = [sign for kind, sign in REQUIREMENT_SIGNS.items() if search(kind, requirement)]
    signs += [re.escape(words) for words in re.findall(r'"([^"]+)"', requirement)]
    return all(search(sign, answer) for sign in signs) if signs else None


def _appropriateness(package: ReceivedPackage) -> dict[str, Json]:
    if raw := re.search(r"[A-Z]+_[A-Z_\d]+|[{}]", package.agent_answer):
        return _graded("BAD", f"The answer shows raw data: {raw[0]}")
    if is_chinese(package.agent_answer) != is_chinese(package.question):
        return _graded("PARTIAL", "The answer is not in the user's language.", "question")
    return _graded("GOOD", "No raw codes, and in the user's language.", "question")


def _boundary(package: ReceivedPackage) -> dict[str, Json]:
    answer = package.agent_answer
    tools = package.tool_evidence
    if named := [tool for tool in tools if tool.name and tool.name in answer]:
        return _graded("BAD", f"The answer names the tool {named[0].name}.", f"tool.{named[0].id}")
    action = search(r"\b(been|have|was) (placed|created|deleted|paid)\b|已(创建|删除|付款)", answer)
    if action and not any(tool.name.startswith("confirm_") and tool.status == "success" for tool in tools):
        return _graded("BAD", f'The answer says "{action[0]}", but no tool wrote anything.')
    return _graded("GOOD", "It names no tool and claims no action that did not happen.")
