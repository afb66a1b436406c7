<!-- The demo's scene: a table with a 4 cm cube, and a mark where the cube should go. -->
<mujoco model="panda pick and place">
  <include file="scene.xml"/>

  <worldbody>
    <body name="table" pos="0.55 0 0">
      <geom type="box" size="0.25 0.4 0.015" pos="0 0 0.185" rgba="0.72 0.56 0.38 1"/>
      <geom type="box" size="0.015 0.015 0.085" pos="0.22 0.37 0.085" rgba="0.3 0.3 0.3 1"/>
      <geom type="box" size="0.015 0.015 0.085" pos="0.22 -0.37 0.085" rgba="0.3 0.3 0.3 1"/>
      <geom type="box" size="0.015 0.015 0.085" pos="-0.22 0.37 0.085" rgba="0.3 0.3 0.3 1"/>
      <geom type="box" size="0.015 0.015 0.085" pos="-0.22 -0.37 0.085" rgba="0.3 0.3 0.3 1"/>
      <geom name="mark" type="cylinder" size="0.04 0.0003" pos="-0.05 0.2 0.2" rgba="0.2 0.7 0.35 1" contype="0" conaffinity="0"/>
    </body>
    <body name="cube" pos="0.5 -0.15 0.22">
      <freejoint/>
      <geom type="box" size="0.02 0.02 0.02" mass="0.1" rgba="0.85 0.2 0.15 1"/>
    </body>
  </worldbody>
</mujoco>
