"""Growth: proposals that rest on evidence, which a person may try, apply and undo.

history ─▶ detectors ─▶ finding ─┐
a closed sprint ─▶ retrospective ┴▶ proposals ─▶ trials ─▶ decisions ─▶ targets
"""
