# The joints of one arm, from panda-identify.
version: 1
robot: panda
dry_friction: [1.3001, 0.3997, 0.8999, 1.6007, 0.3000, 0.5505, 0.2001]  # N·m, from 0 to 4
damping: [0.5000, 2.0366, 1.0159, 0.2934, 0.0998, 0.5979, 0.0495]  # N·m·s/rad, from 0 to 5
armature: [0.1003, 0.2956, 0.1468, 0.2479, 0.0405, 0.1219, 0.0301]  # kg·m², from 0.02 to 1
sensor_offset: [0.0000, 0.0000, 0.0000, 0.0000, 0.0000, 0.0000, 0.0000]  # N·m, from -5 to 5
sensor_friction: [0.2700, 0.4400, 0.3200, 0.6400, 0.4200, 0.1500, 0.2800]  # N·m, from 0 to 2
# These are 95% bounds. With null, the value is the default.
uncertainty:
  dry_friction: [0.0029, 0.0031, 0.0030, 0.0038, 0.0026, 0.0032, 0.0027]
  damping: [0.0306, 0.0190, 0.0135, 0.0383, 0.0130, 0.0199, 0.0112]
  armature: [0.0166, 0.0093, 0.0073, 0.0231, 0.0069, 0.0108, 0.0052]
  sensor_offset: [null, null, null, null, null, null, null]
  sensor_friction: [null, null, null, null, null, null, null]
