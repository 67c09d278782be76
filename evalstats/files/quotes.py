"""Arrow lets a stray quotation mark swallow rows in silence, so the marks are checked first."""

import re

from evalstats.support.errors import InputError

QUOTED = rb'"[^"]*+(?:""[^"]*+)*+"'


def with_plain_quotes(
    name: str, data: bytes, start: int, separator: str, width: int
) -> bytes | None:
    """The data with standard quoting from `start` on; None if its marks are only text."""
    edge = re.escape(separator).encode() + rb"\r\n"
    cell = rb"(?<![^%s])%s" % (edge, QUOTED)

    def end_of_sound_part(data: bytes, no_bare_mark_after: bytes) -> int:
        pattern = rb'(?:[^"]*+(?:%s(?![^%s])|(?<=[^%s])"))*+[^"]*+' % (
            cell,
            edge,
            no_bare_mark_after,
        )
        return re.compile(pattern).match(data, start).end()  # type: ignore[union-attr]

    if separator == " " or end_of_sound_part(data, edge + b" ") < len(data):
        # R's write.table escapes a quotation mark with a backslash.
        for body in (data[start:], data[start:].replace(b'\\"', b'""')):
            tidied = data[:start] + _without_padding(body, separator, edge)
            if (end := end_of_sound_part(tidied, edge)) == len(tidied):
                break
        else:
            if separator == "\t" and b'"' not in data[:start]:
                return None
            raise InputError(
                f"{name}, line {_line(tidied, end)}: a quotation mark is not closed, or text "
                "follows it. Quote whole cells, and double any quotation mark inside one."
            )
        data = tidied
    # Tab-separated files often leave quotes bare, and two of those would merge whole rows.
    for each in re.compile(cell).finditer(data, start) if separator == "\t" else ():
        if 0 < (width - 1) * (_line(each[0], len(each[0])) - 1) <= each[0].count(b"\t"):
            raise InputError(
                f"{name}, line {_line(data, each.start())}: a quotation mark opens a cell that "
                f"swallows the rows up to line {_line(data, each.end())}; remove it, or quote the "
                "cell and double the mark."
            )
    return data


def _without_padding(body: bytes, separator: str, edge: bytes) -> bytes:
    if separator == " ":
        return re.sub(rb"(?m)(%s)|^ +| +(?=[ \r\n]|$)" % QUOTED, rb"\1", body)
    return re.sub(rb"(?<![^%s]) *+(%s) *+" % (edge, QUOTED), rb"\1", body)


def _line(data: bytes, position: int) -> int:
    return 1 + max(data.count(each, 0, position) for each in (b"\n", b"\r"))
