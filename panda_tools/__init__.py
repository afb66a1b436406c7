"""Programs built on the nodes: the installed commands and the demo."""
