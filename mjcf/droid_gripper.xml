<!-- The Robotiq 2F-85 as DROID mounts it: in line with the flange, under a ZED Mini camera.
     docs/droid.md has the sources. -->
<mujoco model="droid_gripper">
  <compiler angle="radian"/>
  <asset>
    <model name="robotiq" file="robotiq_2f85.xml"/>
  </asset>

  <worldbody>
    <!-- The left lens, which is the one that policies see. -->
    <camera name="wrist" pos="-0.075 0.029 0.023" xyaxes="0 -1 0 -0.9473 0 0.3203" fovy="56.7"/>
    <geom name="camera" type="box" size="0.062 0.015 0.013" pos="-0.0795 -0.003 0.0097" xyaxes="0 -1 0 -0.9473 0 0.3203"
          mass="0.063" rgba="0.1 0.1 0.1 1"/>
    <geom name="bracket" type="box" size="0.016 0.015 0.003" pos="-0.052 0 0.005" mass="0.04" rgba="0.1 0.1 0.1 1"/>
    <frame quat="0.9238795325112867 0 0 0.3826834323650898">
      <attach model="robotiq" prefix="robotiq_"/>
    </frame>
  </worldbody>
</mujoco>
