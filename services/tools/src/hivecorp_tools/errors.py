"""The failures of a source. The catalog turns them into statuses, the runner into output."""


class ToolFailure(Exception):
    """A tool, or the server behind it, did not work. The message is worded for the model."""


class AnswerLost(ToolFailure):
    """The call went out and no answer came back, so a write may have had its effect."""


class InvalidSource(Exception):
    """A source, or one operation of it, is malformed and can't be imported."""
