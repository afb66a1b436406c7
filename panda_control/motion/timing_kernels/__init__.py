"""The compiled loops of timing. They have their own folder, and so their own cache."""
