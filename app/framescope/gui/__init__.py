"""The window. Importing this package, or `preflight`, does not load Qt.

    player thread ──newest frame──▶ render thread ──newest picture──▶ GUI thread
          │                                                               ▲
          ▼                                                               │
       history ─────every frame─────▶ evaluator ─────newest findings──────┘
          ▲
    clip thread

"Newest" holds one item and overwrites it, so nothing downstream can slow the player.
"""
