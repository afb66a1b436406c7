"""Reads motion capture, and fits the golfer to it."""
