"""The one turn that looks back at a closed sprint's rework and stuck tasks, and may propose."""
