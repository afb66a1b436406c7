<!-- A flat suction cup of 25 mm on a stem. Choose it with tool:=suction. See docs/grippers.md.
     A vacuum of 61 kPa over that lip holds 30 N, which is the actuator's gain. -->
<mujoco model="suction">
  <default>
    <geom type="cylinder" rgba="0.55 0.56 0.58 1"/>
  </default>

  <worldbody>
    <geom name="plate" size="0.0315" fromto="0 0 0 0 0 0.01" mass="0.08"/>
    <geom name="ejector" size="0.02" fromto="0 0 0.01 0 0 0.05" mass="0.15" rgba="0.16 0.16 0.17 1"/>
    <geom name="stem" size="0.006" fromto="0 0 0.05 0 0 0.106" mass="0.03"/>
    <!-- It is turned as the Franka hand is, so that the same poses suit both. -->
    <body name="cup" pos="0 0 0.12" quat="0.9238795325112867 0 0 -0.3826834323650898">
      <geom name="cup" size="0.009" fromto="0 0 -0.014 0 0 -0.003" mass="0.008" rgba="0.2 0.45 0.75 1"/>
      <!-- The lip is soft rubber, which gives way and so does not collide. -->
      <geom name="lip" size="0.0125" fromto="0 0 -0.003 0 0 0" mass="0.002" rgba="0.2 0.45 0.75 1" contype="0" conaffinity="0"/>
      <site name="tcp" size="0.002" group="4"/>
      <camera name="wrist" pos="0.05 0 -0.075" xyaxes="0 1 0 0.9659258 0 0.258819" fovy="65"/>
    </body>
  </worldbody>

  <actuator>
    <adhesion name="vacuum" body="cup" ctrlrange="0 1" gain="30"/>
  </actuator>
</mujoco>
