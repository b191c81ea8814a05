import pytest

from tui_eval.checks.effects import effect_of
from tui_eval.model.config import ToolEntry

WRITES = """
    jira_create_issue order_create delete_saved_search get_or_create_user search_and_book transfer_to_savings
    checkout check_in_passenger close_ticket exchange_delivered_order_items github.create_issue make_reservation
    process_refund purchase_item reset_password schedule_meeting slack_post_message cancelOrder SendSMS
    mcp__search__delete_index search.create_index refund.full post_status git_commit email_customer update_status run_sql
    execute_query create-pages wire_money new_ticket turn_off_lights mute_user increase_limit raise_ticket
    reissue_card dispute_transaction report_card_lost freeze_card unfreeze_card
"""
READS = """
    get_refund_status prepare_order refund_policy_search purchase_order_lookup order_status booking_search
    get_shipping_and_return_policy check_in_stock mcp__deploy__status deploy.get_logs getOrderDetails git_log
    issue_read run_query think calculate weather settings address_book_search order_status_by_id
    transfer_fees refund_calculator order_total card_freeze_eligibility review_list sales_report dispute_status
"""


@pytest.mark.parametrize("tool", WRITES.split())
def test_names_that_suggest_a_write(tool):
    assert effect_of(tool, {}) == "guessed_write"


@pytest.mark.parametrize("tool", READS.split())
def test_names_that_do_not(tool):
    assert effect_of(tool, {}) == "read"


def test_a_declared_effect_decides_and_confirm_needs_none():
    catalog = {"confirm_address": ToolEntry(effect="read"), "get_ticket": ToolEntry(effect="write")}
    tools = ["confirm_address", "mcp__desk__get_ticket", "confirm_order"]
    assert [effect_of(tool, catalog) for tool in tools] == ["read", "write", "write"]
