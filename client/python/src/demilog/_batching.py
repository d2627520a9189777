"""Cuts a run of items into requests that fit gRPC's message limit."""

import copy
from collections.abc import Iterable, Iterator
from operator import attrgetter
from typing import TypeVar

from google.protobuf.message import Message

_Note = TypeVar("_Note")
_Item = TypeVar("_Item", bound=Message)
_Request = TypeVar("_Request", bound=Message)

_MESSAGE_LIMIT = 4 << 20
_FRAMING_BYTES = 8  # More than the tag and the length of a nested message.


def room_in(request: Message) -> int:
    """The bytes that are left for items, in a request that has all its other fields."""
    return _MESSAGE_LIMIT - request.ByteSize() - _FRAMING_BYTES


def batches(
    items: Iterable[tuple[_Note, _Item]], room: int, most: int
) -> Iterator[tuple[list[_Note], list[_Item]]]:
    """Yields up to `most` items at a time, beside the notes that came with them."""
    notes: list[_Note] = []
    batch: list[_Item] = []
    used = 0
    for note, item in items:
        size = item.ByteSize() + _FRAMING_BYTES
        if size > room:
            raise ValueError(f"{note!r:.200} does not fit in a request of 4 MiB")
        if used + size > room or len(batch) == most:
            yield notes, batch
            notes, batch, used = [], [], 0
        notes.append(note)
        batch.append(item)
        used += size
    if batch:
        yield notes, batch


def filled_copies(
    common: _Request, field: str, items: Iterable[tuple[_Note, Message]], most: int
) -> Iterator[tuple[list[_Note], _Request]]:
    """Yields a copy of `common` for each batch, with the items in its (perhaps dotted) `field`."""
    for notes, batch in batches(items, room_in(common), most):
        request = copy.deepcopy(common)
        attrgetter(field)(request).extend(batch)
        yield notes, request
