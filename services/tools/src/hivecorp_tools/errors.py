"""The two failures of a source. The catalog turns them into statuses, the runner into output."""


class ToolFailure(Exception):
    """A tool, or the server behind it, did not work. The message is worded for the model."""


class InvalidSource(Exception):
    """A source, or one operation of it, is malformed and can't be imported."""
