"""The errors that a sound engine gives to some random steps. The table must then be as it was."""

import lancecompact

OURS = [
    "not enough rows to train",
    # A branch does not show which Lance made it.
    "only for Lance 15 and later, and the table may be in use by Lance 14",
    "names no column of the table",
    "which has no order",
    "which only cluster_by takes",
    "the new segments cover only part of the segment",
    "holds old values of rows that the new segments cover",
]
STOCKS = [
    "a JSON-wrapped BTREE index is not yet supported on a dataset with stable row ids",
]


def is_refusal(step, error):
    if step.by == "ours":
        is_conflict, texts = isinstance(error, lancecompact.CommitConflictError), OURS
    else:
        is_conflict, texts = "conflict" in str(error).lower() or "Incompatible transaction" in str(error), STOCKS
    return (is_conflict and step.may_conflict()) or any(text in str(error) for text in texts)
