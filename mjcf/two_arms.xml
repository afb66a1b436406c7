<!-- Two arms that face each other, and a bar that the left one can hand to the right one. -->
<mujoco model="two arms">
  <include file="panda_backdrop.xml"/>
  <option timestep="0.001" integrator="implicitfast" cone="elliptic" impratio="10"/>

  <statistic center="0 0 0.35" extent="1.5"/>

  <asset>
    <model name="panda" file="panda.xml"/>
  </asset>

  <worldbody>
    <camera name="overview" pos="0.5 -2.1 1.05" xyaxes="0.97 0.23 0 -0.07 0.3 0.95" fovy="35"/>
    <frame pos="-0.6 0 0">
      <attach model="panda" body="link0" prefix="left/"/>
    </frame>
    <frame pos="0.6 0 0" quat="0 0 0 1">
      <attach model="panda" body="link0" prefix="right/"/>
    </frame>
    <body name="bar" pos="-0.15 -0.2 0.015">
      <freejoint/>
      <geom type="box" size="0.15 0.015 0.015" mass="0.1" rgba="0.85 0.2 0.15 1"/>
    </body>
  </worldbody>
</mujoco>
