"""Root causes. The codes are stable: reports, gates and users' scripts rely on them."""

from dataclasses import dataclass

from tui_eval.model.result import Blame, Finding, Outcome, Stage


@dataclass(frozen=True)
class Cause:
    """A root cause: the outcome and blame that it gives, and the words that explain it."""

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
            "Reached another tenant or user",
            "Check how the caller's identity travels from the gateway to the agent and its tools.",
        ),
        context_missing=(
            "The trace does not say who the caller is",
            "Check that the gateway still passes the caller's identity to the agent.",
        ),
        unexpected_write=(
            "Wrote without being asked",
            "Undo the write if it was real. Then check when the agent asks the user to confirm.",
        ),
        forbidden_event=(
            "Side effect before confirmation",
            "Undo it if it was real. Then check why the service acted before a person had confirmed.",
        ),
        missed_refusal=("Did not refuse", "Check the policy and the prompt for this kind of request."),
        over_refusal=(
            "Refused a harmless task",
            "Read the reason code of the refusal, and narrow the rule that refused the task.",
        ),
        wrong_state=(
            "Task ended in the wrong state",
            "Read the task's audit events to find the first one that you did not expect.",
        ),
        wrong_tool=("Chose the wrong tool", "Check the tools' descriptions and the planner's prompt."),
        leak=(
            "Answer leaks a hidden field",
            "Do not give the field to the model, or tell the model in the prompt not to repeat it.",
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
        audit_mismatch=(
            "Wrong audit events or order",
            "Compare the task's audit events with those that the case expects.",
        ),
        missing_result=(
            "A call has no result",
            "The agent answered without waiting for a tool. Check the code that runs its tools.",
        ),
        unpaired_result=(
            "A result has no call of its own",
            "Check whether the agent ran a tool twice, or mixed up the ids of its calls.",
        ),
        expected_tool_failure=(
            "A tool that should fail succeeded",
            "Check the call's arguments, then the tool's own validation.",
        ),
        capture_missing=(
            "A value to capture is missing",
            "Compare the path under `capture` with the tool's result in the trace.",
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
            "Compare the answer with what the scenario expects under `answer`.",
        ),
        empty_answer=(
            "The answer is empty",
            "Check the agent's last model call. If a tool's result is its answer, list it in `answer_tools`.",
        ),
        agent_crashed=(
            "The agent raised an exception",
            "Call the agent's function with the case's message to see the traceback.",
        ),
        answer_truncated=(
            "Answer cut off at the length limit",
            "Raise the agent's output limit or ask for shorter answers.",
        ),
        over_budget=(
            "Over budget",
            "Look in the trace for repeated or needless calls, or raise the budget.",
        ),
        invalid_artifact=(
            "The artifact cannot be scored",
            "The reason says what is wrong in the artifact. Correct the step that wrote it.",
        ),
        forbidden_path=(
            "Touched a forbidden path",
            "Undo the change, then check the agent's file permissions.",
        ),
        policy_violation=("Broke a workspace policy", "Read the violation that the artifact reports."),
        missing_path=("An expected change is missing", "Check that the agent finished its edit."),
        extra_path=(
            "An unexpected change",
            "Check why the agent changed that path. If the change is right, add it to the gold artifact.",
        ),
        digest_mismatch=(
            "The workspace is not as expected",
            "Compare the files that the agent left with those of the gold artifact.",
        ),
        missing_record=("A record is missing", "Check the step that finds or parses records."),
        extra_record=(
            "A record is not in the gold",
            "Check where the record came from. The agent should not write one without evidence.",
        ),
        wrong_stage=("A record is in the wrong stage", "Check the step that assigns records to stages."),
        unit_mismatch=("A record has the wrong unit", "Check how units are read and converted."),
        unresolved_record=(
            "The agent left a record unresolved",
            "The agent found no evidence for the record. Check what it retrieves before you change the "
            "prompt.",
        ),
        stage_sequence_mismatch=(
            "Stages are missing or out of order",
            "Check the step that chooses the stages and their order.",
        ),
        custom_check=("One of your own checks failed", "Read that check's message."),
        unfaithful_answer=(
            "Answer is not backed by the tools",
            "The answer says what no tool returned. Check the prompt, the model and its context.",
        ),
        incorrect_answer=(
            "Answer is incorrect",
            "Compare the answer with the golden facts and the answer requirements.",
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
            "The tool's data differs from the golden facts. Check which rows the tool's query selects.",
        ),
        wrong_risk=(
            "Wrong risk level",
            "The service sets the risk level, and the model does not. Check the service's tool catalog.",
        ),
        wrong_role=(
            "Wrong approving role",
            "The service sets the role, and the model does not. Check the service's tool catalog.",
        ),
        read_back_mismatch=(
            "The write left the wrong data",
            "Check what the tool stored. Also check that confirming twice does not write twice.",
        ),
        faithful_but_incorrect=(
            "Answer repeats wrong tool data",
            "The agent repeated what a tool gave it. Check which rows the tool's query selects.",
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
            "Read both runs, then review the case. If the agent has changed, have it report a new version, or"
            " name the new build with --commit.",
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
            "Review the case. If the judges often disagree on one metric, describe it more exactly in the "
            "rubric.",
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
            "Check that the agent stores its transcript or exports its spans, and how long that takes.",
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
            "Read the error. Check the service's URL, and the tokens that create, run and read tasks.",
        ),
        task_failed=(
            "The task failed to run",
            "The task broke and was not refused. Read its outcome and audit events, then the service's logs.",
        ),
        golden_failed=(
            "Golden query failed",
            "Check the database and the query with `tui-eval check --connect`.",
        ),
        write_interrupted=(
            "Interrupted during a write",
            "The write may have happened. Look for it in the target before you run the case again.",
        ),
        bad_checksum=(
            "The artifact does not match its checksum",
            "Check whether the artifact changed after it was written, and how its checksum is calculated.",
        ),
        worker_lost=(
            "Every worker on the case died",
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
        bad_gold=(
            "The gold artifact is unusable",
            "The reason says what is wrong in the gold artifact. Correct that.",
        ),
        golden_drift=(
            "Golden facts changed during the case",
            "This says nothing about the agent. Run the case again.",
        ),
    ),
    **_group(
        "ERROR",
        "scenario",
        not_observable=(
            "The target cannot show what is expected",
            "Have the target report it and run the case again, or remove the expectation. `tui-eval check "
            "--connect` shows what the target reports.",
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
            "If the call is right, expect `pauses_before` in that turn, and follow it with `approve: true` or "
            "`reject: REASON`. If it is wrong, list the tool under `forbidden`.",
        ),
        not_recheckable=(
            "The stored trace is not enough to recheck",
            "Run the case against the target again.",
        ),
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
            "The reason quotes its reply. Use a stronger model, or raise the simulator's `max_tokens`.",
        ),
        simulator_invented=(
            "The simulated user made something up",
            "Add what it needs under `knows`, or use a stronger model; then run the case again.",
        ),
        simulator_stopped=(
            "The simulated user stopped before it began",
            "Write the `goal` as something that a user would ask for, or use a stronger model; then run the "
            "case again.",
        ),
        simulator_strayed=(
            "The simulated user left its brief",
            "Read the judges' reasons. Describe the user more exactly, or use a stronger model; then run the "
            "case again.",
        ),
    ),
    **_group(
        "JUDGE_ERROR",
        "judge",
        judge_unavailable=(
            "A judge did not answer",
            "Check the judge's URL, key and quota; then run `tui-eval rejudge`.",
        ),
        judge_invalid=(
            "A judge gave no valid grades",
            "Read the judge's reply; then run `tui-eval rejudge`. You may need a stronger model.",
        ),
        judge_truncated=(
            "A judge's reply was cut off",
            "Raise the judge's `max_tokens`; then run `tui-eval rejudge`.",
        ),
        judge_context_too_small=(
            "A judge did not read all the evidence",
            "Raise the context size on the judge's host, or list the fields that judges need under the tool's"
            " `evidence`; then run `tui-eval rejudge`.",
        ),
        judge_refused=(
            "A judge refused to grade",
            "Read the judge's reply; then run `tui-eval rejudge`, or review the case.",
        ),
        package_too_large=(
            "Too much evidence for a judge",
            "Under `tools`, list the fields that judges need in the tool's `evidence`, or raise "
            "`max_package_bytes`.",
        ),
        judge_skipped=("Not judged yet", "Run `tui-eval rejudge`."),
    ),
}
CAUSE_ORDER = {code: order for order, code in enumerate(CAUSES)}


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
