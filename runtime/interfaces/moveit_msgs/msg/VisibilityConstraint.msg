uint8 SENSOR_Z=0
uint8 SENSOR_Y=1
uint8 SENSOR_X=2

float64 target_radius
geometry_msgs/PoseStamped target_pose
int32 cone_sides
geometry_msgs/PoseStamped sensor_pose
float64 max_view_angle
float64 max_range_angle
uint8 sensor_view_direction
float64 weight
