"""The board's rules, all in SQL transactions: how tasks move, what starts next, when sprints end.

BACKLOG ─▶ TODO ─▶ RUNNING ─▶ CHECKING ─▶ IN_REVIEW ─▶ DONE
             ▲        │           │            │
             └────────┴───────────┴────────────┘   an attempt fell short
                      └──▶ NEEDS_PERSON ─▶ TODO, DONE or CANCELLED, as a person decides
"""
