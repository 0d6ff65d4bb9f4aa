"""Measures `belay serve --stdio`: many sessions at once, and the delay of a delta."""
