<!-- The demo's table with a second cube, for the task Stack. -->
<mujoco model="panda stack">
  <include file="pick_and_place.xml"/>

  <worldbody>
    <body name="base" pos="0.55 0.1 0.22">
      <freejoint/>
      <geom type="box" size="0.02 0.02 0.02" mass="0.1" rgba="0.15 0.35 0.85 1"/>
    </body>
  </worldbody>
</mujoco>
