"""A reply in its protocol's own format, which says how the turn ended wherever its calls are read from."""

from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace

from tui_eval.http import HttpError, Request
from tui_eval.model.record import Json
from tui_eval.model.trace import ToolExecution, Trace
from tui_eval.offloading import compute
from tui_eval.targets.endpoint_options import EndpointOptions
from tui_eval.targets.turns import with_answer
from tui_eval.traces import Format, TraceError, read_trace


async def read_reply(
    format: Format,
    data: Json,
    request: Request,
    options: EndpointOptions,
    waiting: Sequence[ToolExecution] = (),
    *,
    heavy: bool,
) -> Trace:
    """The trace has the reply's last turn alone."""
    try:
        read = partial(read_trace, format, data, options.tool_error_pattern, waiting)
        trace = await compute(read, heavy=heavy)
    except TraceError as error:
        raise HttpError("bad_reply", f"{request.title}: {error}") from None
    if not trace.turns:
        raise HttpError("bad_reply", f"{request.title} sent nothing in the {format} format")
    return replace(trace, turns=trace.turns[-1:])


def with_ending_of(reply: Trace, transcript: Trace) -> Trace:
    """The transcript, with the answer that the caller got. A turn that failed stays failed, whatever it shows."""
    replied = reply.turns[-1]
    turn = transcript.turns[-1]
    if replied.answer:
        turn = with_answer(turn, replied.answer)
    turn = replace(
        turn, answer=replied.answer, ending=replied.ending, error=replied.error, streamed=replied.streamed
    )
    if replied.not_run and not turn.not_run:
        held = {call.call_id for call in replied.not_run}
        ran = (call for call in turn.tool_executions if not (call.lacks_result and call.call_id in held))
        not_run = (replace(call, number=None, requested_by=None) for call in replied.not_run)
        turn = replace(turn, tool_executions=tuple(ran), not_run=tuple(not_run))
    return replace(transcript, turns=(*transcript.turns[:-1], turn))
