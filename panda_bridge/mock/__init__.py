"""`mock_driver`: a MuJoCo stand-in for a Panda and its driver."""
