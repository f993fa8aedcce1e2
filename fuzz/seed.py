#!/usr/bin/env python3
"""Gives each fuzz target valid inputs to start from, in fuzz/corpus."""

import itertools
import json
from collections.abc import Iterable, Iterator
from pathlib import Path

HERE = Path(__file__).parent
FORMATS = ["o", "D", "r", "U", "yyyy-MM-ddTHH:mm:ss.fffffffzzz", "dddd, d MMMM yy h:m tt K 'x' \\y %g", "C2", "E4", "X8",
           "P", "G17", "#,##0.00;(#);zero", "0.0e+00‰%", "c", "d\\.hh\\:mm", "N"]
DATES = ["2026-03-08T10:30:00.5Z", "Monday, 31 December 9999 11:59 PM +01:00", "1.02:03:04.5"]
FLAT_FILE = """{}
child_delimiter_type='hex' child_delimiter='0xD 0xA' child_order='{}'
structure='positional' tag_name='H' tag_offset='0'
child_delimiter_type='char' child_delimiter=',' escape_char_type='char' escape_char='\\' tag_name='L'
child_delimiter_type='char' child_delimiter=':' repeating_delimiter_type='char' repeating_delimiter='~' child_order='infix'
pos_length='3' pos_offset='1' justification='right' pad_char_type='char' pad_char='0'
wrap_char_type='char' wrap_char='"' min_length_with_pad_char='2'
minOccurs='0' maxOccurs='3'
H00a é1x\r\nL"a,b",c\\,,e:f~g\r\nL,,\r\n"""
SCHEMA_NOTES = ["", "codepage='1252' count_positions_by_byte='true' case='upper'",
                "allow_early_termination='true' suppress_empty_nodes='true' generate_empty_nodes='false'"]
FILTERS = ["status eq 'Failed' and startTime ge 2026-01-01T00:00:00Z", "ClientTrackingId eq 'a''b' and status ne Running",
           "startTime lt '9999-12-30T22:00:00.999999999Z'", "startTime gt -009999-01-02T01:59:59Z"]


def expressions() -> Iterator[str]:
    for line in (HERE.parent / "crates/expr/tests/expr/conformance.jsonl").read_text().splitlines():
        yield from (text.removeprefix("@") for text in json.loads(line).values() if str(text).startswith("@"))


def write(target: str, inputs: Iterable[str]) -> None:
    folder = HERE / "corpus" / target
    folder.mkdir(parents=True, exist_ok=True)
    for number, text in enumerate(inputs):
        (folder / f"seed-{number}").write_bytes(text.encode())


write("expressions", expressions())
write("formats", map("\n".join, itertools.product(FORMATS, ["en-US", "de-CH", "ja-JP"], DATES, ["-1234.5", "9"])))
write("flat_files", (FLAT_FILE.format(*notes) for notes in itertools.product(SCHEMA_NOTES, ["postfix", "infix"])))
write("filters", FILTERS)
