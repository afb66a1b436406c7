"""TaskRenderer of a run: videos, and reports with plots."""
