<!-- A Robotiq 2F-85 on its coupling. Choose it with tool:=robotiq_2f85. docs/grippers.md has the sources.
     Each finger is a parallelogram, so the pads stay parallel. The real ones can also wrap round an object. -->
<mujoco model="robotiq_2f85">
  <compiler angle="radian"/>
  <default>
    <joint axis="1 0 0" range="0 0.8044"/>
    <geom type="box" rgba="0.16 0.16 0.17 1"/>
    <default class="link">
      <geom type="capsule" size="0.006" mass="0.012" rgba="0.55 0.56 0.58 1"/>
    </default>
    <default class="pad">
      <geom size="0.011 0.0035 0.01875" pos="0 -0.0043 0.02575" mass="0.012" rgba="0.2 0.45 0.75 1"/>
    </default>
    <default class="tip">
      <joint axis="-1 0 0"/>
      <geom size="0.0105 0.011 0.005" pos="0 0.009 -0.001" mass="0.02"/>
    </default>
  </default>

  <worldbody>
    <geom name="coupling" type="cylinder" size="0.0375" fromto="0 0 0 0 0 0.011" mass="0.125" rgba="0.55 0.56 0.58 1"/>
    <!-- It is turned as the Franka hand is, so that the same poses suit both. -->
    <body name="palm" pos="0 0 0.011" quat="0.9238795325112867 0 0 -0.3826834323650898">
      <geom name="housing" type="cylinder" size="0.0375" fromto="0 0 0 0 0 0.04" mass="0.48"/>
      <geom name="palm" size="0.027 0.0375 0.0165" pos="0 0 0.0565" mass="0.308"/>
      <site name="tcp" pos="0 0 0.144" size="0.002" group="4"/>

      <body name="left_knuckle" pos="0 0.0306 0.0549">
        <joint name="left_knuckle_joint"/>
        <geom class="link" fromto="0 0 0 0 0.0376 0.043"/>
        <body name="left_fingertip" pos="0 0.0376 0.043">
          <joint name="left_fingertip_joint" class="tip"/>
          <frame pos="0 -0.0179 0.0065">
            <geom class="tip"/>
            <geom name="left_pad" class="pad"/>
          </frame>
        </body>
      </body>
      <body name="left_inner_knuckle" pos="0 0.0127 0.0614">
        <joint name="left_inner_knuckle_joint"/>
        <geom class="link" fromto="0 0 0 0 0.0376 0.043" size="0.005"/>
      </body>

      <frame quat="0 0 0 1">
        <body name="right_knuckle" pos="0 0.0306 0.0549">
          <joint name="right_knuckle_joint"/>
          <geom class="link" fromto="0 0 0 0 0.0376 0.043"/>
          <body name="right_fingertip" pos="0 0.0376 0.043">
            <joint name="right_fingertip_joint" class="tip"/>
            <frame pos="0 -0.0179 0.0065">
              <geom class="tip"/>
              <geom name="right_pad" class="pad"/>
            </frame>
          </body>
        </body>
        <body name="right_inner_knuckle" pos="0 0.0127 0.0614">
          <joint name="right_inner_knuckle_joint"/>
          <geom class="link" fromto="0 0 0 0 0.0376 0.043" size="0.005"/>
        </body>
      </frame>
    </body>
  </worldbody>

  <tendon>
    <fixed name="knuckles">
      <joint joint="left_knuckle_joint" coef="0.5"/>
      <joint joint="right_knuckle_joint" coef="0.5"/>
    </fixed>
  </tendon>
  <equality>
    <joint joint1="right_knuckle_joint" joint2="left_knuckle_joint"/>
    <joint joint1="left_fingertip_joint" joint2="left_knuckle_joint"/>
    <joint joint1="left_inner_knuckle_joint" joint2="left_knuckle_joint"/>
    <joint joint1="right_fingertip_joint" joint2="right_knuckle_joint"/>
    <joint joint1="right_inner_knuckle_joint" joint2="right_knuckle_joint"/>
  </equality>
  <contact>
    <exclude body1="left_fingertip" body2="left_inner_knuckle"/>
    <exclude body1="right_fingertip" body2="right_inner_knuckle"/>
    <exclude body1="left_fingertip" body2="right_fingertip"/>
  </contact>
  <actuator>
    <motor name="motor" tendon="knuckles" ctrlrange="-27 27"/>
  </actuator>
</mujoco>
