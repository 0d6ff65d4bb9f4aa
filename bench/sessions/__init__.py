"""Measures cancelling, listing and the disk use of belay's sessions."""
