<!-- A cabinet on a post, with a drawer that opens towards the arm. Its handle is an upright bar. -->
<mujoco model="panda drawer">
  <include file="panda.xml"/>
  <include file="panda_backdrop.xml"/>

  <statistic center="0.35 0 0.45" extent="1.1"/>

  <worldbody>
    <camera name="overview" pos="-0.27 -1.35 1.1" xyaxes="0.93 -0.37 0 0.14 0.35 0.93" fovy="42"/>
    <body name="cabinet" mocap="true" pos="0.62 0 0.7">
      <geom type="box" size="0.11 0.13 0.006" pos="0.175 0 0.068" rgba="0.72 0.56 0.38 1"/>
      <geom type="box" size="0.11 0.13 0.006" pos="0.175 0 -0.068" rgba="0.72 0.56 0.38 1"/>
      <geom type="box" size="0.11 0.006 0.062" pos="0.175 0.124 0" rgba="0.72 0.56 0.38 1"/>
      <geom type="box" size="0.11 0.006 0.062" pos="0.175 -0.124 0" rgba="0.72 0.56 0.38 1"/>
      <geom type="box" size="0.006 0.118 0.062" pos="0.279 0 0" rgba="0.72 0.56 0.38 1"/>
      <geom type="box" size="0.03 0.03 0.34" pos="0.175 0 -0.414" rgba="0.3 0.3 0.3 1"/>
      <body name="drawer">
        <joint name="drawer" type="slide" axis="-1 0 0" range="0 0.16" damping="8" frictionloss="1.5"/>
        <geom type="box" size="0.006 0.125 0.066" pos="0.056 0 0" mass="0.3" rgba="0.9 0.88 0.82 1"/>
        <geom type="box" size="0.1 0.112 0.004" pos="0.162 0 -0.053" mass="0.3" rgba="0.9 0.88 0.82 1"/>
        <geom type="box" size="0.1 0.004 0.045" pos="0.162 0.108 -0.004" mass="0.1" rgba="0.9 0.88 0.82 1"/>
        <geom type="box" size="0.1 0.004 0.045" pos="0.162 -0.108 -0.004" mass="0.1" rgba="0.9 0.88 0.82 1"/>
        <geom name="handle" type="box" size="0.008 0.008 0.05" mass="0.04" rgba="0.15 0.35 0.85 1"/>
        <geom type="box" size="0.021 0.005 0.005" pos="0.029 0 0.045" mass="0.01" rgba="0.15 0.35 0.85 1"/>
        <geom type="box" size="0.021 0.005 0.005" pos="0.029 0 -0.045" mass="0.01" rgba="0.15 0.35 0.85 1"/>
      </body>
    </body>
  </worldbody>
</mujoco>
