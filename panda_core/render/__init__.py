"""Draws scenes for cameras, policies and videos, and writes reports with plots."""
