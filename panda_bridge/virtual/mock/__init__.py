"""`mock_driver`: a Panda and its driver, in MuJoCo."""
