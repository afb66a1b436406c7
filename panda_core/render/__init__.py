"""Pictures of a run: videos, and reports with plots."""
