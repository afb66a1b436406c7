"""What the Gymnasium environments share. It needs the extra `envs`."""
