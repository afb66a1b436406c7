<!-- A socket with a square hole, 23 mm wide and 30 mm deep, for the tool peg.xml. -->
<mujoco model="panda peg insert">
  <include file="scene.xml"/>

  <worldbody>
    <body name="socket" mocap="true" pos="0.5 0 0.15">
      <geom type="box" size="0.04 0.04 0.1" pos="0 0 -0.1" rgba="0.3 0.3 0.3 1"/>
      <geom type="box" size="0.01425 0.04 0.015" pos="0.02575 0 0.015" rgba="0.15 0.35 0.85 1"/>
      <geom type="box" size="0.01425 0.04 0.015" pos="-0.02575 0 0.015" rgba="0.15 0.35 0.85 1"/>
      <geom type="box" size="0.0115 0.01425 0.015" pos="0 0.02575 0.015" rgba="0.15 0.35 0.85 1"/>
      <geom type="box" size="0.0115 0.01425 0.015" pos="0 -0.02575 0.015" rgba="0.15 0.35 0.85 1"/>
    </body>
  </worldbody>
</mujoco>
