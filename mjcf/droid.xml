<!-- DROID's set-up: an FR3 with a Robotiq 2F-85 and three cameras, at a table. docs/droid.md has the sources. -->
<mujoco model="droid">
  <compiler angle="radian"/>
  <option timestep="0.001" integrator="implicitfast" cone="elliptic" impratio="10"/>
  <include file="panda_backdrop.xml"/>
  <statistic center="0.35 0 0.95" extent="1.1"/>

  <custom>
    <text name="panda_mujoco/robot" data="fr3"/>
    <text name="panda_mujoco/tool" data="droid_gripper.xml"/>
  </custom>

  <asset>
    <model name="panda" file="panda.xml"/>
    <material name="bowl" rgba="0.15 0.4 0.8 1"/>
    <material name="steel" rgba="0.3 0.3 0.3 1"/>
  </asset>

  <worldbody>
    <camera name="overview" pos="1.55 -1.15 1.65" xyaxes="0.66 0.75 0 -0.3 0.26 0.92" fovy="38"/>

    <!-- The frame of the arm's base, which is level with the table's top. -->
    <frame pos="0 0 0.75">
      <attach model="panda" body="link0" prefix="arm/"/>
      <camera name="exterior_1" pos="0.05 0.57 0.66" quat="-0.393 -0.195 0.399 0.805" fovy="71.5"/>
      <camera name="exterior_2" pos="0.05 -0.57 0.66" quat="0.805 0.399 -0.195 -0.393" fovy="71.5"/>

      <body name="stand" pos="-0.04 0 0">
        <geom type="box" size="0.16 0.16 0.37" pos="0 0 -0.38" material="steel"/>
      </body>
      <body name="table" pos="0.6 0 0">
        <geom type="box" size="0.4 0.6 0.02" pos="0 0 -0.02" rgba="0.76 0.62 0.45 1"/>
        <geom type="box" size="0.02 0.02 0.355" pos="0.36 0.56 -0.395" material="steel"/>
        <geom type="box" size="0.02 0.02 0.355" pos="0.36 -0.56 -0.395" material="steel"/>
        <geom type="box" size="0.02 0.02 0.355" pos="-0.36 0.56 -0.395" material="steel"/>
        <geom type="box" size="0.02 0.02 0.355" pos="-0.36 -0.56 -0.395" material="steel"/>
      </body>

      <body name="cube" pos="0.42 -0.08 0.0225">
        <freejoint/>
        <geom type="box" size="0.0225 0.0225 0.0225" mass="0.06" rgba="0.85 0.15 0.12 1"/>
      </body>
      <body name="can" pos="0.6 -0.2 0.045">
        <freejoint/>
        <geom type="cylinder" size="0.028 0.045" mass="0.12" rgba="0.15 0.6 0.25 1"/>
      </body>
      <body name="sponge" pos="0.63 0.02 0.015" euler="0 0 0.5">
        <freejoint/>
        <geom type="box" size="0.045 0.028 0.015" mass="0.02" rgba="0.95 0.82 0.15 1"/>
      </body>
      <body name="bowl" pos="0.46 0.17 0">
        <freejoint/>
        <geom type="box" size="0.036 0.036 0.003" pos="0 0 0.003" mass="0.06" material="bowl"/>
        <geom type="cylinder" size="0.056 0.002" pos="0 0 0.006" mass="0.04" material="bowl"/>
        <replicate count="16" euler="0 0 0.39269908">
          <geom type="box" size="0.002 0.016 0.027" pos="0.067 0 0.03" euler="0 0.5 0" mass="0.008" material="bowl"/>
        </replicate>
      </body>
    </frame>
  </worldbody>

  <keyframe>
    <key name="ready" qpos="0 -0.6283185307179586 0 -2.5132741228718345 0 1.8849555921538759 0 0.04 0.04"/>
  </keyframe>
</mujoco>
