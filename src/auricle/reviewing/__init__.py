"""Choosing what a transcriber hears next, and taking their corrections."""
