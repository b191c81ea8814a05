"""A monitor's status in the text format of Prometheus. It holds names and figures, and nothing that was said."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from tui_eval.model.monitor import STATES, Round, Status
from tui_eval.model.result import OUTCOMES
from tui_eval.model.run import EXIT_CODES

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
_Sample = tuple[Mapping[str, str], float]


def render(status: Status) -> bytes:
    return generate_latest(_StatusCollector(status))


class _StatusCollector(Collector):
    """The metrics of one status. Every sample has the label `target`."""

    def __init__(self, status: Status) -> None:
        self._status = status

    def collect(self) -> Iterator[Metric]:
        status = self._status
        last_round = status.last_round
        states = (({"state": state}, state == status.state) for state in STATES)
        yield self._gauge("state", "1 for the state that the monitor is in.", states)
        verdicts = (({"verdict": verdict}, verdict == status.verdict) for verdict in EXIT_CODES)
        yield self._gauge("verdict", "1 for the verdict in force.", verdicts)
        yield self._figure("interval_seconds", "The time between rounds.", status.monitor.every)
        yield self._figure("open_incidents", "The incidents that have not recovered.", len(status.incidents))
        yield self._gauge("incident_case", "1 for each case of an open incident.", self._broken_cases())
        yield self._counter(
            "rounds", "The rounds that have finished.", last_round.number if last_round else 0
        )
        yield self._counter("blips", "The failures that a second try did not confirm.", status.blips)
        if last_round is None:
            return
        ended = last_round.finished_at
        yield self._figure("last_round_timestamp_seconds", "When the last round finished.", ended)
        # Old passes must not keep a graph green.
        if status.state != "STALE":
            yield from self._results(last_round)

    def _results(self, last_round: Round) -> Iterator[Metric]:
        outcomes = last_round.outcomes
        counts = Counter[str](outcome or "UNFINISHED" for outcome in outcomes.values())
        by_outcome = (({"outcome": outcome}, counts[outcome]) for outcome in (*OUTCOMES, "UNFINISHED"))
        yield self._gauge("cases", "The cases of the last round, by outcome.", by_outcome)
        by_case = (({"case": case}, outcome == "PASS") for case, outcome in outcomes.items())
        yield self._gauge("case_passed", "1 if the case passed in the last round.", by_case)
        if version := last_round.version:
            yield self._gauge("version_info", "The version last tested.", [({"version": version}, 1)])
        for name, seconds in (("median", last_round.median_seconds), ("p95", last_round.p95_seconds)):
            if seconds is not None:
                yield self._figure(f"agent_{name}_seconds", f"The agent's {name} time for a case.", seconds)

    def _broken_cases(self) -> Iterator[_Sample]:
        # A case may be in two incidents, and a series may be given only once.
        latest = {case.id: case for incident in self._status.incidents for case in incident.cases}
        for case in latest.values():
            labels = {"case": case.id, "blame": case.blame, "cause": case.cause, "tool": case.tool}
            yield {name: value or "" for name, value in labels.items()}, 1

    def _figure(self, name: str, meaning: str, value: float) -> Metric:
        return self._gauge(name, meaning, [({}, value)])

    def _gauge(self, name: str, meaning: str, samples: Iterable[_Sample]) -> Metric:
        family = GaugeMetricFamily(f"tui_eval_{name}", meaning)
        for labels, value in samples:
            family.add_sample(family.name, {"target": self._status.monitor.target, **labels}, float(value))
        return family

    def _counter(self, name: str, meaning: str, value: int) -> Metric:
        family = CounterMetricFamily(f"tui_eval_{name}", meaning, labels=["target"])
        family.add_metric([self._status.monitor.target], value)
        return family
