# SPDX-License-Identifier: GPL-3.0-or-later
"""Fails on `QVERIFY(a && b)` in the given C++ files, since its failure does not say which part was false."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

TOKEN = re.compile(
    r"""
      //[^\n]* | /\*.*?\*/                                  # comments
    | (?:u8|[uUL])?R"(?P<mark>[^(\s]*)\(.*?\)(?P=mark)"     # raw strings
    | "(?:\\.|[^"\\])*" | '(?:\\.|[^'\\])*'                 # strings and characters
    | \d[\w']* | \w+                                        # numbers, as in 60'000, and names
    | (?<=\s)&& | [(){}\[\],]                               # T&& is a reference
    """,
    re.VERBOSE | re.DOTALL,
)
MACRO = re.compile(r"Q(TRY_)?VERIFY2?(_WITH_TIMEOUT)?")


def joined_conditions(source: str) -> Iterator[int]:
    """The lines on which such assertions start."""
    start, depth = None, 0
    for token in TOKEN.finditer(source):
        text = token[0]
        if MACRO.fullmatch(text):
            start, depth = token.start(), 0
        elif start is not None:
            depth += (text in ("(", "[", "{")) - (text in (")", "]", "}"))
            if depth == 1 and text in ("&&", "and"):
                yield source.count("\n", 0, start) + 1
                start = None
            elif depth == 0 or (depth == 1 and text == ","):
                start = None


def main() -> None:
    places = [f"{name}:{line}" for name in sys.argv[1:] for line in joined_conditions(Path(name).read_text("utf-8"))]
    if places:
        sys.exit("\n".join(f"{place}: give each side of && an assertion of its own" for place in places))


if __name__ == "__main__":
    main()
