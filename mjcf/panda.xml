<!-- The Franka Panda with its hand, driven by torque. Include it in a scene, as scene.xml does.
     urdf/panda.urdf is the same robot. Sources and measurements: docs/model.md. -->
<mujoco model="panda">
  <compiler angle="radian" autolimits="true"/>

  <!-- Friction in MuJoCo creeps under load; an elliptic cone with a high impratio holds a grasp. -->
  <option timestep="0.001" integrator="implicitfast" cone="elliptic" impratio="10"/>

  <!-- Classes of our own, so that the including scene's bodies keep MuJoCo's defaults. -->
  <default>
    <!-- MuJoCo's own values, so that the including scene's defaults do not change the arm.
         Only its surfaces follow the scene, with their friction, margins and collision masks. -->
    <default class="panda_plain">
      <joint pos="0 0 0" ref="0" limited="auto" margin="0" stiffness="0 0 0" springref="0" springdamper="0 0"
             damping="0 0 0" frictionloss="0" actuatorfrclimited="auto" actuatorfrcrange="0 0" actuatorgravcomp="false"
             solreflimit="0.02 1" solimplimit="0.9 0.95 0.001 0.5 2" solreffriction="0.02 1" solimpfriction="0.9 0.95 0.001 0.5 2"/>
      <geom pos="0 0 0" quat="1 0 0 0"/>
      <site quat="1 0 0 0"/>
      <tendon limited="auto" range="0 0" stiffness="0 0 0" damping="0 0 0" frictionloss="0"/>
      <equality active="true"/>
      <general gear="1" ctrllimited="auto" forcelimited="auto" forcerange="0 0" actlimited="auto" actrange="0 0"
               biasprm="0 0 0" damping="0 0 0" armature="0"/>
      <default class="panda">
        <joint type="hinge" axis="0 0 1" armature="0.1" damping="1"/>
        <!-- An impedance that starts from zero lets a surface slide without hopping. -->
        <geom type="capsule" material="panda_white" priority="1" solref="0.01 1" solimp="0.0001 0.99 0.0005"/>
        <default class="panda_dark">
          <geom material="panda_dark"/>
        </default>
        <!-- Armature and cubic damping stand for the hand's gearbox. They keep 70 N from throwing a
             finger through its stop or an object; at the rated 0.05 m/s, the drag is under 1 N.
             A hard blow on a finger is too much for this drag: see "Blows" in docs/model.md. -->
        <default class="panda_finger">
          <joint type="slide" axis="0 1 0" range="0 0.04" armature="1" damping="1 0 7000"
                 solreflimit="0.002 1" solimplimit="0.99 0.999 0.001"/>
        </default>
        <!-- The gripping faces, which stand 0.5 mm proud of their shells and 1 mm inside them elsewhere.
             Stiff enough for 70 N on a light object; with priority, the object's softness is ignored.
             A carried object drifts at a (1/b - dt/2), for the contact's damping b = 2 / (0.002 d). The
             impedance d = 0.58, at a depth that is never reached, raises b until little drift is left. -->
        <default class="panda_grip">
          <geom condim="4" solref="0.002 1.7" solimp="0.995 0.58 1"/>
          <default class="panda_pad">
            <geom material="panda_dark"/>
          </default>
        </default>
      </default>
    </default>
  </default>

  <asset>
    <material name="panda_white" rgba="0.95 0.95 0.95 1"/>
    <material name="panda_dark" rgba="0.25 0.25 0.25 1"/>
  </asset>

  <worldbody>
    <body name="link0" childclass="panda">
      <inertial mass="0.629769" pos="-0.041018 -0.00014 0.049974"
                fullinertia="0.00315 0.00388 0.004285 8.2904e-7 0.00015 8.2299e-6"/>
      <geom name="link0_0" type="cylinder" size="0.0617" fromto="0 0 0 0 0 0.136"/>
      <geom name="link0_1" type="cylinder" size="0.093" fromto="-0.02 0 0 -0.02 0 0.0555"/>
      <geom name="link0_2" class="panda_dark" type="box" size="0.0462 0.0678 0.01" pos="-0.1037 0 0.01"/>
      <geom name="link0_3" size="0.0757" fromto="-0.0447 0 0.062 -0.0052 0 0.0669"/>
      <geom name="link0_4" type="cylinder" size="0.0869" fromto="-0.058 0 0 -0.058 0 0.0573"/>
      <body name="link1" pos="0 0 0.333">
        <joint name="joint1" range="-2.8973 2.8973"/>
        <inertial mass="4.970684" pos="0.003875 0.002081 -0.04762"
                  fullinertia="0.70337 0.70661 0.009117 -0.000139 0.006772 0.019169"/>
        <geom name="link1_0" type="cylinder" size="0.0567" fromto="0 0 -0.192 0 0 -0.1502"/>
        <geom name="link1_1" size="0.061" fromto="0 -0.0077 -0.1287 0 -0.035 0.0004"/>
        <geom name="link1_2" size="0.0537" fromto="0 -0.0204 -0.1397 0 -0.0743 -0.0008"/>
        <body name="link2" quat="1 -1 0 0">
          <joint name="joint2" range="-1.7628 1.7628"/>
          <inertial mass="0.646926" pos="-0.003141 -0.02872 0.003495"
                    fullinertia="0.007962 0.02811 0.025995 -0.003925 0.010254 0.000704"/>
          <geom name="link2_0" type="cylinder" size="0.0567" fromto="0 -0.194 0 0 -0.1196 0"/>
          <geom name="link2_1" size="0.0617" fromto="0 -0.1365 0.0112 0 0 0.0361"/>
          <geom name="link2_2" size="0.0512" fromto="0 -0.1128 0.0322 0 0.0002 0.0777"/>
          <body name="link3" pos="0 -0.316 0" quat="1 1 0 0">
            <joint name="joint3" range="-2.8973 2.8973"/>
            <inertial mass="3.228604" pos="0.027518 0.039252 -0.066502"
                      fullinertia="0.037242 0.036155 0.01083 -0.004761 -0.011396 -0.012805"/>
            <geom name="link3_0" type="cylinder" size="0.0575" fromto="0 0 -0.121 0 0 -0.078"/>
            <geom name="link3_1" size="0.0625" fromto="0.0279 0.0142 -0.067 0.079 0.0506 -0.0039"/>
            <geom name="link3_2" size="0.0617" fromto="0.0131 0.0043 -0.0665 0.0822 0.0345 -0.001"/>
            <body name="link4" pos="0.0825 0 0" quat="1 1 0 0">
              <joint name="joint4" range="-3.0718 -0.0698"/>
              <inertial mass="3.587895" pos="-0.05317 0.104419 0.027454"
                        fullinertia="0.025853 0.019552 0.028323 0.007796 -0.001332 0.008641"/>
              <geom name="link4_0" type="cylinder" size="0.0574" fromto="-0.0825 0.124 0 -0.0825 0.0783 0"/>
              <geom name="link4_1" size="0.0655" fromto="-0.067 0.0675 0.0084 -0.0164 0.0169 0.0333"/>
              <geom name="link4_2" size="0.0604" fromto="0 0 0.0336 -0.0025 0.0025 0.0521"/>
              <body name="link5" pos="-0.0825 0.384 0" quat="1 -1 0 0">
                <joint name="joint5" range="-2.8973 2.8973"/>
                <inertial mass="1.225946" pos="-0.011953 0.041065 -0.038437"
                          fullinertia="0.035549 0.029474 0.008627 -0.002117 -0.004037 0.000229"/>
                <geom name="link5_0" type="cylinder" size="0.0563" fromto="0 0 -0.262 0 0 -0.218"/>
                <geom name="link5_1" size="0.0566" fromto="0 0.0082 -0.2014 0 0.0477 -0.0281"/>
                <geom name="link5_2" size="0.053" fromto="0 0.0297 -0.2035 0 0.0792 -0.0015"/>
                <geom name="link5_3" type="cylinder" size="0.0461" fromto="0 0.0122 0 0 0.1018 0"/>
                <body name="link6" quat="1 1 0 0">
                  <joint name="joint6" range="-0.0175 3.7525"/>
                  <inertial mass="1.666555" pos="0.060149 -0.014117 -0.010517"
                            fullinertia="0.001964 0.004354 0.005433 0.000109 -0.001158 0.000341"/>
                  <geom name="link6_0" type="cylinder" size="0.0445" fromto="0 0 -0.0172 0 0 0.0361"/>
                  <geom name="link6_1" type="cylinder" size="0.0473" fromto="0.088 -0.0487 0 0.088 0.0257 0"/>
                  <geom name="link6_2" size="0.0459" fromto="-0.0017 0.0064 0.0138 0.0815 0.0387 0.0001"/>
                  <geom name="link6_3" size="0.0509" fromto="0.0176 -0.0051 0.0129 0.0578 -0.0106 0.004"/>
                  <body name="link7" pos="0.088 0 0" quat="1 1 0 0">
                    <joint name="joint7" range="-2.8973 2.8973"/>
                    <inertial mass="0.735522" pos="0.010517 -0.004252 0.061597"
                              fullinertia="0.012516 0.010027 0.004815 -0.000428 -0.001196 -0.000741"/>
                    <geom name="link7_0" type="cylinder" size="0.043" fromto="0 0 0.0543 0 0 0.107"/>
                    <geom name="link7_1" size="0.0283" fromto="0.0267 0.005 0.0771 0.0377 0.0231 0.0784"/>
                    <geom name="link7_2" size="0.0222" fromto="0.0008 0.0331 0.0765 0.0372 0.0557 0.0843"/>
                    <geom name="link7_3" size="0.0204" fromto="-0.022 -0.022 0.0802 0.0573 0.0383 0.0847"/>
                    <body name="hand" pos="0 0 0.107" quat="0.9238795325112867 0 0 -0.3826834323650898">
                      <inertial mass="0.73" pos="-0.01 0 0.03"
                                fullinertia="0.001 0.0025 0.0017 0 0 0"/>
                      <geom name="hand_0" type="box" size="0.0211 0.0974 0.023" pos="0 -0.001 0.043"/>
                      <geom name="hand_1" size="0.03" fromto="0 -0.075 0.0065 0 0.0688 0.0144"/>
                      <site name="tcp" pos="0 0 0.1034" size="0.005" group="4"/>
                      <!-- In front of the hand, and tilted by 15° towards the fingertips. -->
                      <camera name="built_in_wrist" pos="0.055 0 0.03" xyaxes="0 1 0 0.9659258 0 0.258819" fovy="65"/>
                      <body name="left_finger" pos="0 0 0.0584">
                        <joint name="finger_joint1" class="panda_finger"/>
                        <inertial mass="0.015" pos="0 0 0"
                                  fullinertia="2.375e-6 2.375e-6 7.5e-7 0 0 0"/>
                        <geom name="left_finger_pad" class="panda_pad" type="box" size="0.0078 0.0067 0.0078" pos="0 0.0067 0.045"/>
                        <geom name="left_finger_stem" class="panda_grip" type="box" size="0.0094 0.01 0.0171" pos="0 0.013 0.0181"/>
                        <geom name="left_finger_pad_shell" class="panda_dark" type="box" size="0.0088 0.00695 0.0088" pos="0 0.00745 0.045"/>
                        <geom name="left_finger_stem_shell" type="box" size="0.0104 0.01025 0.0181" pos="0 0.01375 0.0181"/>
                      </body>
                      <body name="right_finger" pos="0 0 0.0584" quat="0 0 0 1">
                        <joint name="finger_joint2" class="panda_finger"/>
                        <inertial mass="0.015" pos="0 0 0"
                                  fullinertia="2.375e-6 2.375e-6 7.5e-7 0 0 0"/>
                        <geom name="right_finger_pad" class="panda_pad" type="box" size="0.0078 0.0067 0.0078" pos="0 0.0067 0.045"/>
                        <geom name="right_finger_stem" class="panda_grip" type="box" size="0.0094 0.01 0.0171" pos="0 0.013 0.0181"/>
                        <geom name="right_finger_pad_shell" class="panda_dark" type="box" size="0.0088 0.00695 0.0088" pos="0 0.00745 0.045"/>
                        <geom name="right_finger_stem_shell" type="box" size="0.0104 0.01025 0.0181" pos="0 0.01375 0.0181"/>
                      </body>
                    </body>
                  </body>
                </body>
              </body>
            </body>
          </body>
        </body>
      </body>
    </body>
  </worldbody>

  <contact>
    <!-- MuJoCo skips parent and child, unless the parent is fixed to the world. -->
    <exclude body1="link0" body2="link1"/>
    <!-- The joint limits stop the fingers where the pads meet. -->
    <exclude body1="left_finger" body2="right_finger"/>
  </contact>

  <!-- Its length is half the gap, and its force is shared: 140 N here is 70 N on each finger. -->
  <tendon>
    <fixed name="split" class="panda">
      <joint joint="finger_joint1" coef="0.5"/>
      <joint joint="finger_joint2" coef="0.5"/>
    </fixed>
  </tendon>

  <equality>
    <joint name="fingers" class="panda" joint1="finger_joint1" joint2="finger_joint2" solref="0.002 1" solimp="0.99 0.999 0.001"/>
  </equality>

  <actuator>
    <motor name="actuator1" class="panda" joint="joint1" ctrlrange="-87 87"/>
    <motor name="actuator2" class="panda" joint="joint2" ctrlrange="-87 87"/>
    <motor name="actuator3" class="panda" joint="joint3" ctrlrange="-87 87"/>
    <motor name="actuator4" class="panda" joint="joint4" ctrlrange="-87 87"/>
    <motor name="actuator5" class="panda" joint="joint5" ctrlrange="-12 12"/>
    <motor name="actuator6" class="panda" joint="joint6" ctrlrange="-12 12"/>
    <motor name="actuator7" class="panda" joint="joint7" ctrlrange="-12 12"/>
    <motor name="actuator8" class="panda" tendon="split" ctrlrange="-140 140"/>
  </actuator>

  <keyframe>
    <key name="ready" qpos="0 -0.7853981633974483 0 -2.356194490192345 0 1.5707963267948966 0.7853981633974483 0.04 0.04"/>
  </keyframe>
</mujoco>
