"""YAML as Kubernetes reads it: cut at the `---` lines, and each piece parsed alone.

A catalog is also held to the few rules in which Go's parser differs from libyaml.
"""

import re
from itertools import islice
from typing import Any

from yaml import (
    CollectionEndEvent,
    CollectionStartEvent,
    DocumentEndEvent,
    DocumentStartEvent,
    MarkedYAMLError,
    ScalarEvent,
    YAMLError,
)
from yaml._yaml import CParser

from kubectl_olm.documents.buffer import Buffer
from kubectl_olm.documents.document import Dialect, Document
from kubectl_olm.documents.limits import DOCUMENT, DUMP, Limits, UnreadableError, exceeded, too_deep
from kubectl_olm.documents.yaml_builder import Builder

_SEPARATOR = re.compile(r"---\s*(#.*)?", re.DOTALL)
_CONFLICT_MARK = re.compile(rb"^(?:<{7}|>{7})(?: |\r?$)|^={7}\r?$", re.MULTILINE)
_INNER_MARK = "\n\ufeff".encode()
_UTF16_MARKS = (b"\xff\xfe", b"\xfe\xff")
_UNKNOWN_ESCAPE = "found unknown escape character"


def next_piece(buffer: Buffer, limits: Limits) -> bytes:
    """Take the text up to the next separator. A separator that comes first is part of the piece."""
    if buffer.peek(3) == b"---":
        _separator_length(buffer, limits)
    end = buffer.find(b"\n---", limits.size)
    if end > limits.size:
        raise limits.too_large()
    piece = buffer.peek(end + 1)
    buffer.drop(len(piece))
    return piece


def drop_separator(buffer: Buffer, limits: Limits) -> None:
    if buffer.fill(1):
        buffer.drop(_separator_length(buffer, limits))


def _separator_length(buffer: Buffer, limits: Limits) -> int:
    length = buffer.find(b"\n", limits.size) + 1
    if length > limits.size:
        raise limits.too_large()
    if not _SEPARATOR.fullmatch(buffer.peek(length).decode(errors="replace")):
        buffer.drop(length)
        raise UnreadableError("only a comment may follow --- on its line", "move the rest to the next line")
    return length


def parse(piece: bytes, file: str, line: int, dialect: Dialect) -> list[Document]:
    """The documents of a piece that starts at `line`. For opm there is just one, which may be null."""
    if dialect.by_hand and (conflict := _conflict(piece)):
        raise conflict
    # Go ends the last line with one byte, even in UTF-16, which only kubectl decodes first.
    if not piece.endswith(b"\n") and (dialect.as_opm or not piece.startswith(_UTF16_MARKS)):
        piece += b"\n"
    text = _for_libyaml(piece) if dialect.as_opm else piece
    parser: Any = CParser(text)
    events = iter(parser.get_event, None)
    documents = []
    try:
        next(events)
        while parser.check_event(DocumentStartEvent):
            builder = Builder(dialect.limits, as_typed=dialect.by_hand)
            value = builder.build(events)
            repeats_keys = builder.last_repeating is not None
            if repeats_keys and builder.last_repeating is value and dialect.limits == DUMP:
                raise _joined(piece)
            document = Document(value, file, line + builder.offset, piece, line, repeats_keys)
            if dialect.as_opm:
                _check_aliasing(builder)
                if builder.has_flow and b"?" in text:
                    _check_question_marks(text)
                document.ignored_from = _line_of_rest(parser, line)
                return [document]
            if value is not None:
                documents.append(document)
    except YAMLError as error:
        raise _explained(error, piece) from None
    return [Document(None, file, line, piece, line)] if dialect.as_opm else documents


def _joined(piece: bytes) -> UnreadableError:
    """Return the error for a dump that `>>` or `cat` has made of several. Only the last one would count."""
    starts = [found.start() for found in islice(re.finditer(rb"^apiVersion:", piece, re.MULTILINE), 2)]
    offset = piece.count(b"\n", 0, starts[1]) if starts[1:] else 0
    fix = "put a --- line between the objects or Lists, or keep each in a file of its own"
    return UnreadableError("the top-level keys are repeated, as when two files are joined", fix, offset)


def _check_aliasing(builder: Builder) -> None:
    """Go allows aliases 99% of a small document, and a falling share from 400,000 values on."""
    share = 0.99 - 0.89 * max(0, builder.values - 400_000) / 3_600_000
    if builder.values > 1000 and builder.aliased_values > share * builder.values:
        limit = f"opm's limit on aliases, which may make up {share:.0%} of its values"
        raise exceeded(limit, "use fewer aliases", builder.offset)


def _line_of_rest(parser: Any, line: int) -> int:
    try:
        if not parser.check_event(DocumentStartEvent):
            return 0
        return line + int(parser.get_event().start_mark.line)
    except YAMLError as error:
        return line + _offset(error)


def _offset(error: YAMLError) -> int:
    if not isinstance(error, MarkedYAMLError) or not error.problem_mark:
        return 0
    # For something left open, the place where the parser gave up says less than where it began.
    left_open = error.problem in ("could not find expected ':'", "found unexpected end of stream")
    return (error.context_mark if left_open and error.context_mark else error.problem_mark).line


def _conflict(piece: bytes) -> UnreadableError | None:
    mark = _CONFLICT_MARK.search(piece)
    if not mark:
        return None
    fix = "finish the merge: keep one side, and delete the <<<<<<<, ======= and >>>>>>> lines"
    offset = piece.count(b"\n", 0, mark.start())
    return UnreadableError("the file has merge-conflict marks", fix, offset, "merge-conflict")


def _explained(error: YAMLError, piece: bytes) -> UnreadableError:
    """The parser's complaint, or the likelier cause behind it."""
    if not isinstance(error, MarkedYAMLError):
        offset = piece.count(b"\n", 0, getattr(error, "position", 0))
        message = f"this is not UTF-8 text: {getattr(error, 'reason', error)}"
        return UnreadableError(message, "save it as UTF-8, without control characters", offset, "encoding")
    if error.problem == "exceeded maximum nesting depth":  # libyaml looks ahead, and may see that first.
        return too_deep(_offset(error))
    offset = min(_offset(error), piece.count(b"\n", 0, -1))
    text = piece.split(b"\n", offset + 1)[offset]
    if conflict := _conflict(piece):
        return conflict
    if _INNER_MARK in piece:
        offset = piece.count(b"\n", 0, piece.index(_INNER_MARK) + 1)
        fix = "delete it; if two files were joined here, put a --- line between them"
        return UnreadableError("the line starts with a byte-order mark", fix, offset, "encoding")
    if text.startswith(b"```"):
        return UnreadableError("the line is a Markdown code fence", "delete it, and its partner", offset)
    if comment := re.match(rb"\s*/[/*]", piece):
        message = "neither JSON nor YAML has comments that start with /"
        return UnreadableError(message, "delete the comment", comment[0].count(b"\n"))
    if re.match(rb"[ -]*\t", text):
        return UnreadableError("the line is indented with a tab", "indent with spaces", offset)
    found = re.search(rb"^[ -]*([\w./-]+:)?\xc2\xa0", piece, re.MULTILINE)
    if found and abs((at := piece.count(b"\n", 0, found.start())) - offset) <= 1:
        return UnreadableError("the line has a no-break space", "type a plain space in its place", at)
    if re.search(rb"^%(YAML|TAG) ", piece, re.MULTILINE):
        return UnreadableError("a % directive is not supported", "delete the line that starts with %", offset)
    if re.search(rb": +[>!*@%`]\S", text):
        fix = "quote the value, since YAML gives its first character a meaning"
    elif text.count(b": ") > 1:
        fix = "quote a value that holds a colon and a space"
    else:
        fix = "check the indentation, quotes and brackets on this line and the one above"
    return UnreadableError(f"this is not valid YAML: {error.problem}", fix, offset)


def _for_libyaml(piece: bytes) -> bytes:
    """Text that libyaml reads as Go reads the piece."""
    if piece.startswith(_UTF16_MARKS) and len(piece) % 2:  # Go has ended the last line with a single byte.
        raise UnreadableError("the file is in UTF-16", "save it as UTF-8", code="encoding")
    # libyaml skips a byte-order mark at the start of any line. To Go it is text.
    piece = piece.replace(_INNER_MARK, "\n\ufffd".encode())
    if b"\\'" in piece:
        piece = _without_escaped_apostrophes(piece)
    if b"\\/" in piece and (mark := _unknown_escape(piece.replace(b"\\/", b"\\q"))):
        raise UnreadableError("opm's YAML parser does not know this escape", "write \\/ as /", mark.line)
    return piece


def _without_escaped_apostrophes(piece: bytes) -> bytes:
    """Go allows \\' between double quotes. Only a parse tells where those are, so each costs one."""
    for _ in range(DOCUMENT.size // len(piece)):
        if not (mark := _unknown_escape(piece)):
            break
        lines = piece.decode(errors="surrogateescape").splitlines(keepends=True)
        line = "".join(lines[mark.line : mark.line + 1])
        if not line.startswith("\\'", mark.column):
            break
        lines[mark.line] = line[: mark.column] + line[mark.column + 1 :]
        piece = "".join(lines).encode(errors="surrogateescape")
    return piece


def _unknown_escape(piece: bytes) -> Any:
    parser: Any = CParser(piece)
    try:
        parser.raw_parse()
    except YAMLError as error:
        if isinstance(error, MarkedYAMLError) and error.problem == _UNKNOWN_ESCAPE:
            return error.problem_mark
    return None


def _check_question_marks(piece: bytes) -> None:
    """Between brackets or braces, Go ends an unquoted scalar at a question mark."""
    parser: Any = CParser(piece)
    in_flow = [False]
    while not isinstance(event := parser.get_event(), DocumentEndEvent):
        if isinstance(event, CollectionStartEvent):
            in_flow.append(bool(event.flow_style))
        elif isinstance(event, CollectionEndEvent):
            in_flow.pop()
        elif in_flow[-1] and isinstance(event, ScalarEvent) and not event.style and "?" in event.value:
            message = "opm cannot read an unquoted ? between brackets or braces"
            raise UnreadableError(message, "quote the value", int(event.start_mark.line))  # type: ignore[union-attr]
