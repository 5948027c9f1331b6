"""What follows from results alone: tracks, crossings, visits and events. A recording can recompute all of it."""
