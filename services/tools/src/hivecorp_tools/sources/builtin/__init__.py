"""The tools that every company has. Each is one object in one file, listed in `source.py`."""
