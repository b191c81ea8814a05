"""An answer's Markdown as styled lines. It gets weight and layout but no colour, and it can hide nothing."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from tui_eval.dashboard.lines import (
    Line,
    Span,
    beside,
    clip,
    highlight,
    joined,
    line,
    narrowed,
    plain,
    width_of,
    wrap,
)

_STYLES = {"strong": "bold", "em": "italic", "s": "strike"}
_BETWEEN_CELLS = "   "
_NARROWEST_CELL = 8


class _Parser(MarkdownIt):
    """A parser that leaves addresses, HTML, entities and link definitions as they were written."""

    def __init__(self) -> None:
        super().__init__("commonmark", {"html": False})
        self.enable(["table", "strikethrough"])
        self.disable(["reference", "entity"])

    def normalizeLink(self, url: str) -> str:  # noqa: N802
        return url

    def normalizeLinkText(self, link: str) -> str:  # noqa: N802
        return link


_PARSER = _Parser()


def rendered(text: str, width: int, alarming: tuple[str, ...] = ()) -> list[Line] | None:
    """None if rendering would lose a letter or a digit, or alter an alarming piece. Show the raw text then."""
    root = SyntaxTreeNode(_PARSER.parse(text))
    layout = _Layout(alarming, [])
    lines = list(layout.blocks(root.children, width, spaced=True))
    shown = "\n".join(layout.written)
    if any(lost.isalnum() for lost in Counter(text) - Counter(shown)):
        return None
    if any(shown.count(piece) < text.count(piece) for piece in alarming):
        return None
    return lines


@dataclass
class _Layout:
    """The laying out of one answer."""

    alarming: tuple[str, ...]
    written: list[str]
    """All the text that was laid out, before it was wrapped."""

    def blocks(self, nodes: Sequence[SyntaxTreeNode], width: int, *, spaced: bool) -> Iterator[Line]:
        for index, node in enumerate(nodes):
            if index and spaced:
                yield ()
            yield from self._block(node, width)

    def _block(self, node: SyntaxTreeNode, width: int) -> Iterator[Line]:
        match node.type:
            case "bullet_list" | "ordered_list":
                for item in node.children:
                    marker = f"{item.info}. " if item.info else "- "
                    self.written.append(marker)
                    yield from self._indented(item, marker, " " * len(marker), width)
            case "blockquote":
                yield from self._indented(node, "> ", "> ", width)
            case "fence" | "code_block":
                if node.info:
                    yield from wrap(self._marked([(node.info, "muted italic")]), width)
                yield from wrap(self._marked([(node.content.removesuffix("\n"), "text raised")]), width)
            case "table":
                yield from self._table(node, width)
            case "hr":
                yield line(("---", "muted"))
            case "heading":
                yield from wrap(self._marked(_spans(node, "text bold underline")), width)
            case _:
                yield from wrap(self._marked(_spans(node, "text")), width)

    def _indented(self, node: SyntaxTreeNode, first: str, rest: str, width: int) -> Iterator[Line]:
        inner = list(self.blocks(node.children, width - len(first), spaced=False)) or [()]
        for index, each in enumerate(inner):
            yield clip(line((rest if index else first, "muted"), each), width)

    def _table(self, node: SyntaxTreeNode, width: int) -> Iterator[Line]:
        rows = [
            [
                self._marked(_spans(cell, "text bold" if cell.type == "th" else "text"))
                for cell in row.children
            ]
            for part in node.children
            for row in part.children
        ]
        natural = [max(1, *map(width_of, column)) for column in zip(*rows, strict=True)]
        room = width - len(_BETWEEN_CELLS) * (len(natural) - 1)
        if sum(min(size, _NARROWEST_CELL) for size in natural) > room:
            for row in rows:
                yield from wrap(joined((cell or "-" for cell in row), (" | ", "muted")), width)
            return
        widths = narrowed(natural, room)
        for index, row in enumerate(rows):
            columns = [wrap(cell, size) for cell, size in zip(row, widths, strict=True)]
            yield from beside(columns, widths, _BETWEEN_CELLS)
            if index == 0:
                yield joined((("─" * size, "faint") for size in widths), _BETWEEN_CELLS)

    def _marked(self, spans: Sequence[Span]) -> Line:
        whole = line(*spans)
        self.written.append(plain(whole))
        return highlight(whole, self.alarming, "fail solid")


def _spans(node: SyntaxTreeNode, style: str) -> list[Span]:
    spans: list[Span] = []
    for child in node.children:
        match child.type:
            case "text" | "text_special":
                spans.append((child.content, style))
            case "softbreak" | "hardbreak":
                spans.append(("\n", style))
            case "code_inline":
                spans.append((child.content, f"{style} raised"))
            case "link" | "image":
                spans += _link(child, style)
            case "em" | "strong" if spans and spans[-1][0][-1:].isdigit():
                # 2*3*4 is arithmetic, and must not read as 234.
                spans += [(child.markup, style), *_spans(child, style), (child.markup, style)]
            case _:
                spans += _spans(child, f"{style} {_STYLES.get(child.type, '')}")
    return spans


def _link(node: SyntaxTreeNode, style: str) -> list[Span]:
    address = str(node.attrs.get("href", node.attrs.get("src")))
    words = _spans(node, style)
    if plain(line(*words)) == address:
        words = []
    if node.type == "image":
        words.insert(0, ("image: ", "muted"))
    title = f" {node.attrs['title']}" if "title" in node.attrs else ""
    return [*words, (" <" if words else "<", "muted"), (address, "text underline"), (f">{title}", "muted")]
