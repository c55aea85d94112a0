"""Prints tables and paragraphs. Their text is never read as markup."""

from collections.abc import Iterable

import rich.table
from rich import box
from rich.console import Console

from archsim.report.tables import Block

# A pipe has no width, and a wrapped line is harder to grep.
PIPE_WIDTH = 200


def print_blocks(blocks: Iterable[Block]) -> None:
    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = PIPE_WIDTH
    for index, block in enumerate(blocks):
        if index:
            console.print()
        if isinstance(block, str):
            console.print(block, soft_wrap=not console.is_terminal)
            continue
        console.print(block.title, style="bold")
        has_header = bool(block.header)
        table = rich.table.Table(
            box=box.SIMPLE_HEAD if has_header else None, show_header=has_header, show_edge=False
        )
        for column in range(len(block.header or block.rows[0])):
            name = block.header[column] if has_header else ""
            table.add_column(
                name, justify="left" if column < block.text_columns else "right", overflow="fold"
            )
        for row in block.rows:
            table.add_row(*row)
        console.print(table)
