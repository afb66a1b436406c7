"""The golfer as a MuJoCo model, its postures, and the strike of the ball."""
