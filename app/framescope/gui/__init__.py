"""The window. Importing this package, or `preflight`, does not load Qt.

    player thread ──newest frame──▶ render thread ──newest picture──▶ GUI thread
    pipeline, recorder              colour, views, marks              painting, controls

Each arrow holds one item and overwrites it, so nothing downstream can slow the player.
"""
