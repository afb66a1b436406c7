"""`panda-policy`: runs a policy from an openpi server."""
