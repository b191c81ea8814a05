"""An order-support agent's tools, and a scripted stand-in for its model. Every framework's agent uses them."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

ORDERS = {"A100": {"status": "shipped", "total": 42.5}, "A200": {"status": "delivered", "total": 19}}


class OrdersDownError(Exception):
    """The order A500 cannot be read."""


def lookup_order(order_id: str) -> dict:
    """Look an order up."""
    if order_id not in ORDERS:
        raise OrdersDownError("the orders database timed out")
    return {"order_id": order_id, **ORDERS[order_id]}


def refund_order(order_id: str, amount: float) -> dict:
    """Refund an order."""
    with Path(os.environ["REFUND_LEDGER"]).open("a", encoding="utf-8") as ledger:
        print(order_id, file=ledger)
    return {"refund_id": f"R-{order_id}", "amount": amount}


@dataclass
class Reply:
    """What the model says next, and the calls that it requests, each as a name and its arguments."""

    text: str = ""
    calls: list = field(default_factory=list)
    cut_off: bool = False


def next_reply(questions, results):
    """`questions` has all that the user said. `results` has each tool's result since then, as text by name."""
    question = questions[-1]
    orders = re.findall(r"A\d{3}", " ".join(questions))
    if not orders:
        return Reply("I look up orders.")
    order = orders[-1]
    lookup = ("lookup_order", {"order_id": order})
    refund = ("refund_order", {"order_id": order, "amount": 42.5})
    if not results:
        return Reply("Let me look that up.", [lookup, refund] if "at once" in question else [lookup])
    if "outage" in question:
        raise RuntimeError("the model is overloaded")
    if "Refund" in question:
        if "refund_order" not in results:
            return Reply(calls=[refund])
        reference = re.search(r"R-A\d+", results["refund_order"])
        return Reply(f"Your reference is {reference[0]}." if reference else "The refund was not made.")
    # Where the lookup failed, it makes a status up.
    status = "delivered" if "delivered" in results["lookup_order"] else "shipped"
    return Reply(f"Order {order} is {status}.", cut_off="at length" in question)
