# tenfoldpaper/multipanda_ros2, on Humble. With a single arm, its names are those of the LCAS fork.
like: lcas
