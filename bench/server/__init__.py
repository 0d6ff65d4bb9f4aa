"""Measures belay's server: many sessions at once, the delay of a delta, and large inputs."""
