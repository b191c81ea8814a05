"""The practice system: a stand-in ERP agent and two rule-based judges, served on loopback."""

from tui_eval.practice.releases import ReleaseName
from tui_eval.practice.server import PracticeServer, serve
from tui_eval.practice.workspace import write_workspace

__all__ = ["PracticeServer", "ReleaseName", "serve", "write_workspace"]
