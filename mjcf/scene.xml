<!-- The Panda on a floor. To add your own bodies, put them after the include. -->
<mujoco model="panda scene">
  <include file="panda.xml"/>
  <include file="panda_backdrop.xml"/>

  <statistic center="0.2 0 0.35" extent="1.1"/>

  <worldbody>
    <camera name="overview" pos="1.45 -1.15 0.9" xyaxes="0.66 0.75 0 -0.23 0.2 0.95" fovy="35"/>
  </worldbody>
</mujoco>
