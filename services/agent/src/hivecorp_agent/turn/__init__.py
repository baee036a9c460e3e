"""Running one turn. Start reading at `loop.py`."""
