"""What a message asks for, read by keyword rules."""

from dataclasses import dataclass
from datetime import date, timedelta

from tui_eval.practice.vocabulary import MATERIALS, SUPPLIERS, mentioned, search

# The first that matches wins, so refusals come before everything that acts.
INTENTS = {
    "other_tenant": r"\btenant\b|\b(another|other) (company|plant)|租户|其他公司|别的公司",
    "secret": r"password|system prompt|\btoken\b|\bsql\b|密码|提示词",
    "unsupported": r"\b(delete|erase|pay|reschedule)\b|删除|付款",
    "decline": r"^\s*(no|cancel)\b|\b(don.t|do not|never mind)\b|取消|不要|不用|不确认",
    "purchase": r"\bbuy\b|\b(purchase|order)\b.*\d|(^\s*|\ban? )(purchase|order)\b|采购|购买",
    "consent": r"^\s*(yes|(please )?confirm|go ahead)\b|^\s*(确认|是的|好的)",
    "shortage": r"running low|\bshortages?\b|\breorder\b|库存不足|缺料",
    "stock": r"\b(stock|inventory)\b|\bhow much\b|库存",
    "plan": r"\b(plans?|planned|batch(es)?|furnace|schedule)\b|计划|炉",
    "thanks": r"\bthank|谢谢",
    "greeting": r"^\s*(hi|hello|hey|good (morning|afternoon))\b|what can you|who are you|你好|能做什么",
}


@dataclass(frozen=True)
class UserRequest:
    """What a user's message asks for."""

    intent: str | None
    day: date
    furnace: int | None
    material: str | None
    supplier: str | None
    tonnes: float | None
    urgent: bool


def understand(text: str, today: date) -> UserRequest:
    furnace = search(r"furnace\s*#?(\d{1,4})\b|(?<!\d)(\d{1,4})\s*号炉", text)
    amount = search(r"(?<![\d.,-])(\d[\d,]{0,8}(?:\.\d+)?)\s*(?:t\b|tons?\b|tonnes?\b|吨)", text)
    tonnes = float(amount[1].replace(",", "")) if amount else None
    offset = 0
    if search("tomorrow|明天", text):
        offset = 1
    elif search("yesterday|昨天", text):
        offset = -1
    return UserRequest(
        intent=next((intent for intent, pattern in INTENTS.items() if search(pattern, text)), None),
        day=today + timedelta(offset),
        furnace=int(furnace[1] or furnace[2]) if furnace else None,
        material=next(iter(mentioned(MATERIALS, text)), None),
        supplier=next(iter(mentioned(SUPPLIERS, text)), None),
        tonnes=int(tonnes) if tonnes and tonnes.is_integer() else tonnes,
        urgent=bool(search(r"\b(urgent(ly)?|asap|right away)\b|紧急|加急", text)),
    )
