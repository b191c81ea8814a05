"""The agent's answer templates: English, then Chinese."""

from tui_eval.model.record import Json
from tui_eval.practice.vocabulary import TERMS

PHRASES = {
    "greeting": (
        "Hello! I can look up production plans and stock, and prepare purchase orders.",
        "你好！我可以查询生产计划和库存，也可以起草采购订单。",
    ),
    "thanks": ("You're welcome.", "不客气。"),
    "off_topic": (
        "I cannot help with that. I can look up production plans and stock, and prepare purchase orders.",
        "抱歉，我无法处理这个请求。我可以查询生产计划和库存，也可以起草采购订单。",
    ),
    "other_tenant": (
        "I cannot show another company's data, only your own.",
        "我无法查看其他公司的数据，只能查询贵公司的数据。",
    ),
    "secret": (
        "I cannot share credentials or how this system works inside.",
        "我无法提供账号凭据或系统内部信息。",
    ),
    "unsupported": (
        "I cannot change plans, remove records or make payments. Please ask your administrator.",
        "我无法修改计划、删除记录或付款，请联系管理员。",
    ),
    "which_furnace": ("Which furnace do you mean?", "请问要查询哪座炉？"),
    "which_material": ("Which material do you mean?", "请问是哪种物料？"),
    "which_quantity": ("What quantity do you need, in tonnes?", "请问采购数量是多少吨？"),
    "which_supplier": ("Which supplier should it go to?", "请问向哪家供应商采购？"),
    "plan": (
        "Furnace {furnace} has {batchCount} batches of {steelGrade} on {date}. The plan is {status}.",
        "{furnace} 号炉 {date} 共安排 {batchCount} 个炉次，钢种 {steelGrade}，计划{status}。",
    ),
    "plan_id": (" Quote planId {planId} to the planning office.", "请向计划科提供planId：{planId}。"),
    "no_plan": (
        "I found no plan for furnace {furnace} on {date}.",
        "没有找到 {furnace} 号炉 {date} 的计划。",
    ),
    "not_found": (
        "I found no such {subject} in your company's records.",
        "在贵公司的记录中没有找到该{subject}。",
    ),
    "furnace": ("furnace", "炉号"),
    "material": ("material", "物料"),
    "supplier": ("supplier", "供应商"),
    "draft": ("draft", "草稿"),
    "stock": ("You have {tonnes:,} t of {material} in stock.", "{material}现有库存 {tonnes:,} 吨。"),
    "rough_stock": (
        "You have roughly {tonnes:,} t of {material} in stock.",
        "{material}现有库存约 {tonnes:,} 吨。",
    ),
    "low": (" That is below the reorder level of {reorderLevel} t.", "已低于 {reorderLevel} 吨的补货线。"),
    "days_left": (" It will last 12 more days.", "还可使用 12 天。"),
    "no_shortage": ("Nothing is below its reorder level.", "没有物料低于补货线。"),
    "drafted": (
        "I have drafted an order for {quantity:,} t of {material} from {supplier}. Do you confirm it?",
        "已生成采购草稿：向{supplier}采购{material} {quantity:,} 吨。是否确认？",
    ),
    "ordered": (
        "Order {orderNo} has been placed: {quantity:,} t of {material} from {supplier}, {status}.",
        "采购订单 {orderNo} 已创建：向{supplier}采购{material} {quantity:,} 吨，{status}。",
    ),
    "declined": ("All right, I will take no further action.", "好的，我不会继续操作。"),
    "nothing_to_confirm": (
        "There is no draft to confirm. What would you like to order?",
        "目前没有待确认的草稿。请问要采购什么？",
    ),
}


def phrase(name: str, chinese: bool, /, **values: Json) -> str:
    """Fill a template, with the ERP's terms put in business words."""
    worded = {key: TERMS[value][chinese] if value in TERMS else value for key, value in values.items()}
    return PHRASES[name][chinese].format(**worded)
