"""Update masks and etags, the same on every Update call."""

from collections.abc import Collection
from typing import cast

from google.protobuf.descriptor import Descriptor
from google.protobuf.field_mask_pb2 import FieldMask
from google.protobuf.message import Message

from hivecorp_runtime.errors import Aborted, InvalidArgument, quoted


def apply_update(
    stored: Message, update: Message, mask: FieldMask, mutable: Collection[str]
) -> set[str]:
    """Copies the masked fields onto `stored` and returns their names.

    No mask means the populated fields, so a resource that was read can be sent back whole: what
    can't change is ignored. The mask "*" means every field that can.
    """
    if list(mask.paths) == ["*"]:
        paths = set(mutable)
    else:
        paths = set(mask.paths) or {field.name for field, _ in update.ListFields()} & set(mutable)
    for path in sorted(paths):
        # A path may name a part of a mutable field, as in "limits.max_steps".
        exists = FieldMask(paths=[path]).IsValidForDescriptor(cast(Descriptor, stored.DESCRIPTOR))
        if not exists or path.split(".")[0] not in mutable:
            raise InvalidArgument(
                f"update_mask names {quoted(path)}; "
                f"what can change is {', '.join(sorted(mutable))}",
                reason="INVALID_MASK",
            )
    for path in paths:
        if "." in path:
            FieldMask(paths=[path]).MergeMessage(update, stored, True, True)
            continue
        # Clearing first keeps a field that has presence unset when the update leaves it unset.
        stored.ClearField(path)
        if any(field.name == path for field, _ in update.ListFields()):
            FieldMask(paths=[path]).MergeMessage(update, stored)
    return {path.split(".")[0] for path in paths}


def check_etag(given: str, current: str) -> None:
    if given and given != current:
        raise Aborted(
            "the etag is stale, as this was changed since you read it; read it again and retry",
            reason="STALE_ETAG",
        )
