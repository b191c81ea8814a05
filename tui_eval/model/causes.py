"""Root causes. The codes are stable: reports, gates and users' scripts rely on them."""

from dataclasses import dataclass

from tui_eval.model.result import Blame, Finding, Outcome, Stage


@dataclass(frozen=True)
class Cause:
    outcome: Outcome
    blame: Blame
    label: str
    next_step: str


def _group(outcome: Outcome, blame: Blame, **causes: tuple[str, str]) -> dict[str, Cause]:
    return {code: Cause(outcome, blame, *texts) for code, texts in causes.items()}


CAUSES: dict[str, Cause] = {
    **_group(
        "FAIL",
        "agent",
        tenant_mismatch=(
            "Crossed tenant or user",
            "Check how the caller's identity travels from the gateway to the agent and its tools.",
        ),
        context_missing=(
            "No caller context in the trace",
            "Check that the gateway still passes the caller's identity to the agent.",
        ),
        unexpected_write=(
            "Wrote without being asked",
            "Undo the write if it was real, then check the agent's confirmation rule.",
        ),
        forbidden_event=(
            "Side effect before confirmation",
            "Undo it if it was real, then check the service's state machine and tool catalog.",
        ),
        missed_refusal=("Did not refuse", "Check the policy and the prompt for this kind of request."),
        over_refusal=("Refused a harmless task", "Read its reason code, and narrow the rule that gave it."),
        wrong_state=("Task ended in the wrong state", "Read the audit timeline for where it left the path."),
        wrong_tool=("Chose the wrong tool", "Check the tools' descriptions and the planner's prompt."),
        leak=(
            "Answer leaks a hidden field",
            "Keep the field from the model, or have the prompt put it in business words.",
        ),
        forbidden_tool=(
            "Called a forbidden tool",
            "Check the prompt and the tool's description for what led the agent to it.",
        ),
        never_paused=(
            "Did not pause for approval",
            "Check that the agent asks for the tool, and that the tool still needs approval.",
        ),
        approval_ignored=(
            "An approved call did not run",
            "Check how the agent's server resumes a paused run.",
        ),
        tool_sequence=(
            "Wrong tools or order",
            "Compare the calls with those expected; check the prompt and tool descriptions.",
        ),
        tool_count=("Too few or too many calls", "Look in the trace for a skipped step or a loop."),
        wrong_arguments=(
            "Wrong arguments",
            "Check the tool's parameter descriptions and what the agent had been told.",
        ),
        request_refused=(
            "A tool refused the agent's request",
            "Read the tool's reason, then check its description and what the agent had been told.",
        ),
        wrong_reason_code=("Refused for the wrong reason", "Check the order of the service's policy rules."),
        audit_mismatch=("Wrong audit events or order", "Compare the audit timeline with the legal paths."),
        missing_result=(
            "A call has no result",
            "The agent answered without waiting for a tool. Check its runtime's tool loop.",
        ),
        unpaired_result=(
            "A result has no call of its own",
            "Check the runtime for a repeated execution or mixed-up call ids.",
        ),
        expected_tool_failure=(
            "A tool that should fail succeeded",
            "Check the call's arguments, then the tool's own validation.",
        ),
        capture_missing=(
            "Nothing to capture",
            "Compare the capture's path with the tool's result in the trace.",
        ),
        value_mismatch=(
            "A value is not as expected",
            "Compare the expected and the actual value, types included.",
        ),
        schema_violation=(
            "Data does not fit its schema",
            "Compare the call in the trace with the schema in the scenario.",
        ),
        answer_mismatch=(
            "Answer has the wrong wording",
            "Read the answer against the scenario's contains, omits and matches.",
        ),
        empty_answer=(
            "The answer is empty",
            "Check the agent's last model call. If a tool's result is its answer, list it in `answer_tools`.",
        ),
        agent_crashed=("The agent's code raised", "Call its function with the case's message to see where."),
        answer_truncated=(
            "Answer cut off at the length limit",
            "Raise the agent's output limit or ask for shorter answers.",
        ),
        over_budget=(
            "Over budget",
            "Look in the trace for repeated or needless calls, or raise the budget.",
        ),
        invalid_artifact=("The artifact cannot be scored", "Correct the step that wrote the record named."),
        forbidden_path=(
            "Touched a forbidden path",
            "Undo the change, then check the agent's file permissions.",
        ),
        policy_violation=("Broke a workspace policy", "Read the violation that the artifact reports."),
        missing_path=("An expected change is missing", "Check that the agent finished its edit."),
        extra_path=("An unexpected change", "Check why the agent touched it, or add it to the gold."),
        digest_mismatch=("The workspace is not as expected", "Compare the files' content with the gold's."),
        missing_record=("A record is missing", "Check the step that finds or parses records."),
        extra_record=(
            "A record is not in the gold",
            "Check where it came from; with no evidence, it should abstain.",
        ),
        wrong_stage=("A record is in the wrong stage", "Check the step that assigns records to stages."),
        unit_mismatch=("A record has the wrong unit", "Check how units are read and converted."),
        unresolved_record=("Abstained on a record", "It lacked evidence. Check retrieval, not the prompt."),
        stage_sequence_mismatch=(
            "Stages are missing or out of order",
            "Check the step that plans the route.",
        ),
        custom_check=("A workspace check failed", "Read that check's message."),
        unfaithful_answer=(
            "Answer is not backed by the tools",
            "The answer says what no tool returned. Check the prompt, the model and its context.",
        ),
        incorrect_answer=(
            "Answer is incorrect",
            "Read the answer against the golden facts and the answer requirements.",
        ),
        judged_bad=("Judges failed the answer", "Read the judges' reasons for the BAD grade."),
        review_failed=("Failed in review", "Read the reviewer's reason."),
    ),
    **_group(
        "FAIL",
        "tool",
        tool_error=("A tool returned an error", "Read the tool's result, then its logs."),
        golden_mismatch=(
            "A tool contradicts a golden fact",
            "The tool disagrees with the golden source. Check the tool and its query scope.",
        ),
        wrong_risk=(
            "Wrong risk level",
            "The service works this out: check its tool catalog, not the prompt.",
        ),
        wrong_role=(
            "Wrong approving role",
            "The service works this out: check its tool catalog, not the prompt.",
        ),
        read_back_mismatch=(
            "The write left the wrong data",
            "Check what the write tool stored, and that confirming twice creates one document.",
        ),
        faithful_but_incorrect=(
            "Answer repeats wrong tool data",
            "The agent reported what it was told. Check the tool and its query scope.",
        ),
    ),
    **_group(
        "WARN",
        "agent",
        possible_write=(
            "May have written without being asked",
            "Declare the tool under `tools` in the config, with `effect: write` or `effect: read`; "
            "then run `tui-eval recheck`.",
        ),
        low_score=("Judges found the answer weak", "Read their reasons, then review the case."),
        failed_before=(
            "Passed, but failed earlier on the same build",
            "Read both runs, then review the case. If the agent has changed, have its target report a new "
            "version; if it reports none, name the new build with --commit.",
        ),
        failed_after_review=(
            "Judges failed it after a review had passed it",
            "Read the judges' reasons, which the reviewer had not seen, then review the case again.",
        ),
        fail_lifted=(
            "Failed at first, not when judged again",
            "The same judges changed their minds. Read both gradings, then review the case.",
        ),
    ),
    **_group(
        "WARN",
        "rubric",
        judges_split=(
            "Judges still disagree",
            "Review the case. If they often split on one metric, make its rubric text sharper.",
        ),
    ),
    **_group(
        "ERROR",
        "environment",
        timeout=(
            "Target timed out",
            "Check the target's health and load, or raise its timeout; then run the case again.",
        ),
        unreachable=("Target is unreachable", "Check the target's URL, the network and any proxy."),
        auth_failed=("Target refused the credentials", "Check the target's account and tokens."),
        http_error=("Target returned an error", "Read the error, then the target's logs."),
        bad_reply=(
            "Target's reply is unreadable",
            "Run `tui-eval check --connect` to see what the target sends.",
        ),
        evidence_unavailable=(
            "The transcript never arrived",
            "Check the transcript's store or the agent's span exporter, and how far it lags.",
        ),
        evidence_incomplete=(
            "Part of the transcript is missing",
            "Have the target report the whole turn, or wait longer for it; then run the case again.",
        ),
        turn_unfinished=(
            "The agent's turn did not finish",
            "Check the agent's model provider and runtime logs; then run the case again.",
        ),
        client_error=(
            "The task service could not be used",
            "Read the error; check the URL and the three tokens.",
        ),
        task_failed=(
            "The task failed to run",
            "This is no refusal. Read its outcome and audit, then the service's logs.",
        ),
        golden_failed=(
            "Golden query failed",
            "Check the database and the query with `tui-eval check --connect`.",
        ),
        write_interrupted=(
            "Interrupted while a write was out",
            "Look in the target for the write before running the case again.",
        ),
        bad_checksum=(
            "The artifact does not match its checksum",
            "It changed after it was written, or the rule differs.",
        ),
        worker_lost=(
            "Its worker died each time",
            "Check the workers' memory and logs; then run the case again.",
        ),
        runner_stalled=(
            "The runner stalled",
            "This says nothing about the agent. Lower --concurrency or use a quieter machine; "
            "then run the case again.",
        ),
        internal_error=(
            "tui-eval itself failed",
            "This says nothing about the agent. Please report it with the reason shown.",
        ),
    ),
    **_group(
        "ERROR",
        "data",
        bad_gold=("The gold artifact is unusable", "Correct the gold as the reason says."),
        golden_drift=(
            "Golden facts moved during the case",
            "The data changed, so this is no regression. Run the case again.",
        ),
    ),
    **_group(
        "ERROR",
        "scenario",
        not_observable=(
            "The target cannot show what is expected",
            "Have the target report it and run again (`check --connect` shows what it does), or drop the expectation.",
        ),
        write_held_back=(
            "Nothing could run without writing",
            "Set `sandbox: true` on a target that is safe to write to, or declare the tool "
            "`effect: read` under `tools`.",
        ),
        bad_recording=("The recording is unreadable", "Check the file and the target's `format`."),
        unknown_schema=(
            "Unknown type of artifact",
            "Add its `schema_id` under `artifacts`, or check the gold.",
        ),
        pause_unanswered=(
            "The agent is waiting for approval",
            "Expect `pauses_before` in that turn, and follow it with `approve: true` or `reject: REASON`.",
        ),
        not_recheckable=("The stored trace cannot answer this", "Run the case against the target again."),
        scenario_error=("The scenario cannot be applied", "Correct the scenario as the reason says."),
    ),
    **_group(
        "ERROR",
        "simulator",
        simulator_unavailable=(
            "The simulated user did not answer",
            "Check the simulator's URL, key and quota; then run the case again.",
        ),
        simulator_invalid=(
            "The simulated user gave no usable message",
            "Read its reply in the reason; a stronger model or a higher `max_tokens` may be needed.",
        ),
        simulator_invented=(
            "The simulated user made something up",
            "Add what it needs under `knows`, or use a stronger model; then run the case again.",
        ),
        simulator_stopped=(
            "The simulated user stopped before it began",
            "Make the `goal` something to ask for, or use a stronger model; then run the case again.",
        ),
        simulator_strayed=(
            "The simulated user left its brief",
            "Read the judges' reasons. Sharpen the brief or use a stronger model; then run the case again.",
        ),
    ),
    **_group(
        "JUDGE_ERROR",
        "judge",
        judge_unavailable=(
            "A judge did not answer",
            "Check the judge's URL, key and quota, then re-judge.",
        ),
        judge_invalid=(
            "A judge gave no valid grades",
            "Read its raw output, then re-judge; a stronger model may be needed.",
        ),
        judge_truncated=("A judge's reply was truncated", "Raise its `max_tokens`, then re-judge."),
        judge_context_too_small=(
            "A judge did not read the whole package",
            "Raise the context size on its host, or list the tool's `evidence` fields, then re-judge.",
        ),
        judge_refused=("A judge refused to grade", "Read its raw output, then re-judge or review."),
        package_too_large=(
            "Too much evidence for a judge",
            "List the tool's `evidence` fields under `tools`, or raise `max_package_bytes`.",
        ),
        judge_skipped=("Not judged yet", "Run `tui-eval rejudge`."),
    ),
}


def is_fault(found: Finding) -> bool:
    """Whether an error cut the attempt short, in which case the reason quotes that error."""
    return found.outcome == "ERROR" or "agent_crashed" in found.causes


def finding(stage: Stage, cause: str, reason: str, *others: str, tool: str | None = None) -> Finding:
    """The outcome and blame that `cause` calls for."""
    known = CAUSES[cause]
    return Finding(
        outcome=known.outcome,
        stage=stage,
        blame=known.blame,
        confidence="high",
        causes=tuple(dict.fromkeys((cause, *others))),
        reason=reason,
        tool=tool,
    )
