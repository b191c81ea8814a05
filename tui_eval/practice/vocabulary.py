"""The ERP's terms in business words: English, then Chinese."""

import re
import unicodedata
from collections.abc import Mapping

Terms = Mapping[str, tuple[str, str]]

MATERIALS: Terms = {
    "scrap steel": ("scrap steel", "废钢"),
    "iron ore": ("iron ore", "铁矿石"),
    "ferrosilicon": ("ferrosilicon", "硅铁"),
    "lime": ("lime", "石灰"),
    "coke": ("coke", "焦炭"),
    "nickel plate": ("nickel plate", "镍板"),
}
SUPPLIERS: Terms = {
    "Eastern Steel": ("Eastern Steel", "华东钢材"),
    "Harbour Alloys": ("Harbour Alloys", "港湾合金"),
}
STATUSES: Terms = {
    "NOT_STARTED": ("not started", "未开始"),
    "IN_PROGRESS": ("in progress", "进行中"),
    "ON_HOLD": ("on hold", "已暂停"),
    "COMPLETED": ("completed", "已完成"),
    "AWAITING_DELIVERY": ("awaiting delivery", "等待到货"),
}
TERMS: Terms = {**MATERIALS, **SUPPLIERS, **STATUSES}


def search(pattern: str, text: str) -> re.Match[str] | None:
    """Ignores case and width. ASCII word boundaries also hold next to Chinese characters."""
    return re.search(pattern, unicodedata.normalize("NFKC", text), re.IGNORECASE | re.ASCII)


def is_chinese(text: str) -> bool:
    return bool(search("[一-鿿]", text))


def mentioned(terms: Terms, text: str) -> list[str]:
    return [term for term, (english, chinese) in terms.items() if search(rf"\b{english}\b|{chinese}", text)]
