<!-- A tool: a round peg of 20 mm, with a camera beside it. The origin is the flange. -->
<mujoco model="peg">
  <worldbody>
    <body name="peg">
      <geom name="peg_plate" type="cylinder" size="0.032" fromto="0 0 0 0 0 0.01" mass="0.1" rgba="0.25 0.25 0.25 1"/>
      <geom name="peg" type="cylinder" size="0.01" fromto="0 0 0.01 0 0 0.1" mass="0.1" rgba="0.9 0.55 0.1 1"/>
      <site name="tcp" pos="0 0 0.1" size="0.002" group="4"/>
      <camera name="wrist" pos="0.06 0 0.015" xyaxes="0 1 0 0.94 0 0.34" fovy="65"/>
    </body>
  </worldbody>
</mujoco>
