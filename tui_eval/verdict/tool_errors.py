"""Whether a tool's error says that it refused a request, or that it broke."""

import re
from typing import Literal

import msgspec

from tui_eval.model.record import Json

ErrorKind = Literal["refused", "broke", "unclear"]

_READ_AT_EACH_END = 1_000
_WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|_|\\[nt]")
# A bare number may be an id or an amount, so a status needs a label or has to open the message.
_STATUS = r"(?:^\W*|\b(?:http(?:/[\d.]+)?|status|code|error|returned|responded with)\W{1,4}|状态码\W{0,3})"


def _any_of(*signs: str) -> re.Pattern[str]:
    return re.compile("|".join(signs))


_OUTAGE = _any_of(
    rf"{_STATUS}(?:5\d\d|408|429|-32603)(?!\d)",
    r"\btime[ds]? ?out\b(?! (?:must|should))|deadline exceeded|\binternal (?:server )?error|server error|bad gateway",
    r"\b(?:service|server|backend|upstream|database|db|system|temporarily)(?: is)?(?: currently)?"
    r" (?:unavailable|not available|down|busy)",
    r"connect(?:ion)? (?:was )?(?:error|refused|reset|closed|failed|lost|aborted|pool)|broken pipe",
    r"(?:not|n't|failed to|unable to) (?:connect|reach)|unreachable|network error|socket hang up",
    r"\be(?:connrefused|connreset|timedout|notfound|pipe)\b|rate limit|too many (?:requests|connections)",
    r"overloaded|out of memory|no space left|deadlock|database is locked|segmentation fault|\bcrashed|\bpanic",
    r"超时|服务(?:器)?(?:暂时|暂)?(?:不可用|异常|错误|繁忙)|内部(?:服务器)?错误|系统(?:异常|错误|繁忙)",
    r"连接(?:失败|被拒绝|中断|重置)|无法连接|网络(?:异常|错误)|数据库(?:异常|错误)|限流|过于频繁|宕机|崩溃",
)
_CRASH = _any_of(
    r"\b(?:attribute|zero division|reference|recursion|unbound local|memory|import|module not found) error",
    r"unsupported operand|not (?:subscriptable|iterable|callable|a function)|\bname '\w+' is not defined",
    r"null pointer|nil pointer|none type|cannot read propert|unhandled|uncaught|空指针",
)
_STACK_TRACE = _any_of(r"traceback \(most recent|stack ?trace|\b(?:key|index) error")
_REFUSAL = _any_of(
    rf"{_STATUS}(?:400|404|405|409|410|412|413|422|-3260[12])(?!\d)",
    r"invalid|not (?:a )?valid|validation|malformed|bad request|unprocessable|illegal (?:argument|state)",
    r"not found|no such|(?:not|n't) exist|unknown (?!error|exception|reason|failure)\w|unrecogni[sz]ed",
    r"\bno (?!response|reply|error|space|route to|connection)(?:\w+ ){1,3}(?:found|with|matching|matches)\b",
    r"(?:not|n't|unable to) (?:find|locate)\b|\b(?:wrong|incorrect|bad) (?:\w+ )?(?:format|type|value|id)\b",
    r"\brequired\b|\bmissing\b|\b(?:must|should) (?:not )?(?:be|have|match|contain|equal|exceed|provide)",
    r"out of (?:range|stock)|in the past|(?:window|period|offer|coupon|deadline) (?:has |is )?(?:expired|passed)",
    r"\bnot (?:available (?:on|for|in|at)|pending|delivered|(?:refund|return|cancell?|chang|modifi)e?able)\b",
    r"\bcan(?:not|'t) (?:cancel|change|delete|exchange|modify|refund|return)\b|sold out|fully booked",
    r"unexpected (?:keyword|argument|parameter)|(?:do|does|did)(?: not|n't) (?:match|add up)",
    r"not (?:allowed|permitted|eligible|supported|enough)|unsupported(?! operand)|ineligible|insufficient|\bexceeds\b",
    r"\bcan(?:not|'t| not| only) be\b|\balready\b|\bconflict|\bduplicate|precondition",
    r"无效|不合法|非法|参数(?:错误|有误|异常)|格式(?:错误|不正确|不对)|校验(?:失败|不通过)|不存在|未找到|找不到",
    r"缺少|必填|必须|不能为空|不允许|不支持|不符合|不匹配|(?:余额|库存|额度)不足|已存在|已(?:取消|发货|完成|关闭)",
)
# The tool's own set-up may be what is invalid or missing, and then no request could have worked.
_SET_UP = _any_of(
    rf"{_STATUS}40[13](?!\d)|api key|credential|\btoken\b|\bcertificate verif|unauthori[sz]ed|authenticat",
    r"environment variable|\bconfig|\b(?:table(?! \d)|column|relation|module|command|host)\b|密钥|令牌|配置|未授权",
)
_MISSING_FILE = re.compile(r"no such file or directory\W+(?:open\W+)?(?:[^'\"]*/)?([^'\"/\\]+)")


def kind_of_error(result: Json, arguments: Json = None) -> ErrorKind:
    """Reads status codes, names of exceptions and wording. Signs of both kinds leave it unclear."""
    text = _words_in(result)
    refused = bool(_REFUSAL.search(text))
    if _OUTAGE.search(text) or _CRASH.search(text):
        return "unclear" if refused else "broke"
    if refused:
        return "unclear" if _SET_UP.search(text) or _lacks_its_own_file(text, arguments) else "refused"
    return "broke" if _STACK_TRACE.search(text) else "unclear"


def _lacks_its_own_file(text: str, arguments: Json) -> bool:
    """Whether a file is missing that the request did not name."""
    missing = _MISSING_FILE.search(text)
    return missing is not None and missing[1] not in _words_in(arguments)


def _words_in(result: Json) -> str:
    text = result if isinstance(result, str) else msgspec.json.encode(result).decode()
    if len(text) > 2 * _READ_AT_EACH_END:
        text = f"{text[:_READ_AT_EACH_END]} {text[-_READ_AT_EACH_END:]}"
    return _WORD_BREAK.sub(" ", text).casefold()
