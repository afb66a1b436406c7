<!-- Written by `golf-swing model`, which makes other subjects too. See docs/golf.md. -->
<mujoco model="golfer">
  <compiler angle="degree" autolimits="true" />
  <option timestep="0.001" integrator="implicitfast" cone="elliptic" impratio="10" />
  <default>
    <joint armature="0.004" damping="0.05 0 3e-05" solreflimit="0.005 1" />
    <geom contype="1" conaffinity="0" />
    <site group="4" size="0.01" />
  </default>
  <statistic center="0.3 0 0.9" extent="2.5" />
  <visual>
    <global azimuth="180" elevation="-10" offwidth="1280" offheight="960" />
    <headlight ambient="0.4 0.4 0.4" diffuse="0.4 0.4 0.4" specular="0 0 0" />
  </visual>
  <asset>
    <texture type="skybox" builtin="gradient" rgb1="0.45 0.6 0.8" rgb2="0.85 0.9 0.95" width="64" height="384" />
  </asset>
  <worldbody>
    <light type="directional" pos="2 -1 4" dir="-2 1 -4" diffuse="0.45 0.45 0.45" />
    <geom name="ground" type="plane" size="0 0 0.1" rgba="0.3 0.5 0.25 1" friction="1 0.005 0.0001" conaffinity="1" />
    <camera name="face_on" pos="4.4 0 1.45" xyaxes="0 1 0 -0.08 0 1" fovy="38" />
    <body name="pelvis" pos="-0.11 -0.0004 0.923">
      <freejoint name="pelvis" />
      <inertial pos="0 0 0.058932" mass="8.7126" diaginertia="0.0715657 0.04432795 0.07081814" />
      <geom type="ellipsoid" pos="0 0 0.058932" size="0.111826 0.167739 0.113728" name="pelvis" rgba="0.8 0.8 0.75 1" />
      <body name="abdomen" pos="0 0 0.150948">
        <joint name="lumbar_flexion" axis="0 1 0" range="-40 60" />
        <joint name="lumbar_bend" axis="1 0 0" range="-45 45" />
        <joint name="lumbar_rotation" axis="0 0 1" range="-45 45" />
        <inertial pos="0 0 0.123033" mass="12.7374" diaginertia="0.12894726 0.10156672 0.09109298" />
        <geom type="ellipsoid" pos="0 0 0.123033" size="0.111826 0.15249 0.165422" name="abdomen" rgba="0.15 0.4 0.7 1" />
        <body name="thorax" pos="0 0 0.22332">
          <joint name="thoracic_flexion" axis="0 1 0" range="-40 40" />
          <joint name="thoracic_bend" axis="1 0 0" range="-45 45" />
          <joint name="thoracic_rotation" axis="0 0 1" range="-45 45" />
          <inertial pos="0 0 0.113728" mass="10.1088" diaginertia="0.09065206 0.06140006 0.0845174" />
          <geom type="ellipsoid" pos="0 0 0.113728" size="0.116909 0.167739 0.129236" name="thorax" rgba="0.15 0.4 0.7 1" />
          <body name="head" pos="0 0 0.196439">
            <joint name="neck_flexion" axis="0 1 0" range="-50 60" />
            <joint name="neck_bend" axis="1 0 0" range="-45 45" />
            <joint name="neck_rotation" axis="0 0 1" range="-100 100" />
            <inertial pos="0.010339 0 0.149914" mass="5.4132" diaginertia="0.02271126 0.02574907 0.01785076" />
            <geom type="ellipsoid" pos="0.010339 0 0.149914" size="0.098219 0.082711 0.118897" name="head" rgba="0.85 0.65 0.5 1" />
            <geom type="capsule" fromto="0 0 0 0.010339 0 0.149914" size="0.041356" rgba="0.85 0.65 0.5 1" />
            <site name="nose" pos="0.082711 0 0.09305" />
            <site name="head" pos="0.010339 0 0.206778" />
          </body>
          <body name="left_girdle" pos="0 0.020678 0.155083">
            <joint name="left_girdle_elevation" axis="1 0 0" range="-20 40" />
            <joint name="left_girdle_protraction" axis="0 0 -1" range="-30 45" />
            <inertial pos="0 0.103389 -0.010339" mass="1.17" diaginertia="0.00355149 0.00135686 0.00365771" />
            <geom type="ellipsoid" pos="0 0.103389 -0.010339" size="0.055913 0.111826 0.051694" name="left_girdle" rgba="0.15 0.4 0.7 1" />
            <body name="left_upper_arm" pos="0 0.170592 -0.01861">
              <joint name="left_shoulder_flexion" axis="0 -1 0" range="-60 180" />
              <joint name="left_shoulder_abduction" axis="1 0 0" range="-80 180" />
              <joint name="left_shoulder_rotation" axis="0 0 -1" range="-130 110" />
              <inertial pos="0 0 -0.168524" mass="2.1138" diaginertia="0.01598348 0.01598348 0.00201962" />
              <geom type="capsule" fromto="0 0 0 0 0 -0.2697" size="0.043714" name="left_upper_arm" rgba="0.15 0.4 0.7 1" />
              <body name="left_forearm" pos="0 0 -0.291557">
                <joint name="left_elbow" axis="0 -1 0" range="-10 150" />
                <joint name="left_forearm_rotation" axis="0 0 -1" range="-110 110" />
                <inertial pos="0 0 -0.127168" mass="1.2636" diaginertia="0.00858287 0.00858287 0.00075481" />
                <geom type="capsule" fromto="0 0 0 0 0 -0.261868" size="0.034564" name="left_forearm" rgba="0.85 0.65 0.5 1" />
                <body name="left_hand" pos="0 0 -0.278116">
                  <joint name="left_wrist_flexion" axis="-1 0 0" range="-80 80" />
                  <joint name="left_wrist_deviation" axis="0 -1 0" range="-55 60" />
                  <inertial pos="0 0 -0.070304" mass="0.4758" diaginertia="0.00044594 0.00054562 0.00025918" />
                  <geom type="ellipsoid" pos="0 0 -0.070304" size="0.043423 0.028949 0.062033" name="left_hand" rgba="0.85 0.65 0.5 1" />
                  <site name="left_wrist" pos="0 0 0" />
                  <body name="club" pos="-0.044589 -0.01861 -0.040495" axisangle="0 1 0 -48">
                    <geom name="shaft" type="cylinder" fromto="0 0 0 0 0 -1.15" size="0.008" mass="0.065" contype="0" rgba="0.15 0.15 0.15 1" />
                    <site name="trail_hand_on_club" pos="0 0 -0.145" />
                    <body name="club_head" pos="0.03 0 -1.14" axisangle="0 1 0 38">
                      <inertial pos="0 0 0" mass="0.2" diaginertia="0.000275 0.000325 0.0005" />
                      <geom name="club_head" type="ellipsoid" size="0.058 0.035 0.03" contype="0" rgba="0.15 0.15 0.15 1" />
                      <site name="face" pos="0 0.035 0" xyaxes="1 0 0 0 0.182236 -0.983255" />
                      <frame pos="0 0.035 0" xyaxes="1 0 0 0 0.182236 -0.983255">
                        <geom name="face" contype="0" conaffinity="0" group="3" mass="0" type="box" size="0.058 0.045 0.05" pos="0 0 -0.05" />
                      </frame>
                    </body>
                  </body>
                </body>
                <site name="left_elbow" pos="0 0 0" />
              </body>
              <site name="left_shoulder" pos="0 0 0" />
            </body>
          </body>
          <body name="right_girdle" pos="0 -0.020678 0.155083">
            <joint name="right_girdle_elevation" axis="-1 0 0" range="-20 40" />
            <joint name="right_girdle_protraction" axis="0 0 1" range="-30 45" />
            <inertial pos="0 -0.103389 -0.010339" mass="1.17" diaginertia="0.00355149 0.00135686 0.00365771" />
            <geom type="ellipsoid" pos="0 -0.103389 -0.010339" size="0.055913 0.111826 0.051694" name="right_girdle" rgba="0.15 0.4 0.7 1" />
            <body name="right_upper_arm" pos="0 -0.170592 -0.01861">
              <joint name="right_shoulder_flexion" axis="0 -1 0" range="-60 180" />
              <joint name="right_shoulder_abduction" axis="-1 0 0" range="-80 180" />
              <joint name="right_shoulder_rotation" axis="0 0 1" range="-130 110" />
              <inertial pos="0 0 -0.168524" mass="2.1138" diaginertia="0.01598348 0.01598348 0.00201962" />
              <geom type="capsule" fromto="0 0 0 0 0 -0.2697" size="0.043714" name="right_upper_arm" rgba="0.15 0.4 0.7 1" />
              <body name="right_forearm" pos="0 0 -0.291557">
                <joint name="right_elbow" axis="0 -1 0" range="-10 150" />
                <joint name="right_forearm_rotation" axis="0 0 1" range="-110 110" />
                <inertial pos="0 0 -0.127168" mass="1.2636" diaginertia="0.00858287 0.00858287 0.00075481" />
                <geom type="capsule" fromto="0 0 0 0 0 -0.261868" size="0.034564" name="right_forearm" rgba="0.85 0.65 0.5 1" />
                <body name="right_hand" pos="0 0 -0.278116">
                  <joint name="right_wrist_flexion" axis="1 0 0" range="-80 80" />
                  <joint name="right_wrist_deviation" axis="0 -1 0" range="-55 60" />
                  <inertial pos="0 0 -0.070304" mass="0.4758" diaginertia="0.00044594 0.00054562 0.00025918" />
                  <geom type="ellipsoid" pos="0 0 -0.070304" size="0.043423 0.028949 0.062033" name="right_hand" rgba="0.85 0.65 0.5 1" />
                  <site name="right_wrist" pos="0 0 0" />
                  <site name="trail_palm" pos="0 0.01861 -0.080643" axisangle="0 1 0 -48" />
                </body>
                <site name="right_elbow" pos="0 0 0" />
              </body>
              <site name="right_shoulder" pos="0 0 0" />
            </body>
          </body>
          <site name="thorax" pos="0 0 0.155083" />
        </body>
        <site name="spine" pos="0 0 0.103389" />
      </body>
      <body name="left_thigh" pos="0 0.09305 0">
        <joint name="left_hip_flexion" axis="0 -1 0" range="-35 120" />
        <joint name="left_hip_abduction" axis="1 0 0" range="-45 45" />
        <joint name="left_hip_rotation" axis="0 0 -1" range="-65 65" />
        <inertial pos="0 0 -0.178863" mass="11.0448" diaginertia="0.18999916 0.18999916 0.02958631" />
        <geom type="capsule" fromto="0 0 0 0 0 -0.399703" size="0.073195" name="left_thigh" rgba="0.8 0.8 0.75 1" />
        <body name="left_shank" pos="0 0 -0.436301">
          <joint name="left_knee" axis="0 1 0" range="-10 135" />
          <inertial pos="0 0 -0.200574" mass="3.3774" diaginertia="0.05867723 0.05867723 0.00402099" />
          <geom type="capsule" fromto="0 0 0 0 0 -0.424309" size="0.048797" name="left_shank" rgba="0.8 0.8 0.75 1" />
          <body name="left_foot" pos="0 0 -0.448708">
            <joint name="left_ankle_flexion" axis="0 -1 0" range="-50 50" />
            <joint name="left_ankle_roll" axis="-1 0 0" range="-45 45" />
            <joint name="left_ankle_rotation" axis="0 0 -1" range="-40 40" />
            <inertial pos="0.05583 0 -0.046525" mass="1.0686" diaginertia="0.00129455 0.00667876 0.00728796" />
            <geom type="box" pos="0.05583 0 -0.046525" size="0.133372 0.051694 0.031017" name="left_foot" rgba="0.15 0.15 0.15 1" />
            <site name="left_ankle" pos="0 0 0" />
          </body>
          <site name="left_knee" pos="0 0 0" />
        </body>
        <site name="left_hip" pos="0 0 0" />
      </body>
      <body name="right_thigh" pos="0 -0.09305 0">
        <joint name="right_hip_flexion" axis="0 -1 0" range="-35 120" />
        <joint name="right_hip_abduction" axis="-1 0 0" range="-45 45" />
        <joint name="right_hip_rotation" axis="0 0 1" range="-65 65" />
        <inertial pos="0 0 -0.178863" mass="11.0448" diaginertia="0.18999916 0.18999916 0.02958631" />
        <geom type="capsule" fromto="0 0 0 0 0 -0.399703" size="0.073195" name="right_thigh" rgba="0.8 0.8 0.75 1" />
        <body name="right_shank" pos="0 0 -0.436301">
          <joint name="right_knee" axis="0 1 0" range="-10 135" />
          <inertial pos="0 0 -0.200574" mass="3.3774" diaginertia="0.05867723 0.05867723 0.00402099" />
          <geom type="capsule" fromto="0 0 0 0 0 -0.424309" size="0.048797" name="right_shank" rgba="0.8 0.8 0.75 1" />
          <body name="right_foot" pos="0 0 -0.448708">
            <joint name="right_ankle_flexion" axis="0 -1 0" range="-50 50" />
            <joint name="right_ankle_roll" axis="1 0 0" range="-45 45" />
            <joint name="right_ankle_rotation" axis="0 0 1" range="-40 40" />
            <inertial pos="0.05583 0 -0.046525" mass="1.0686" diaginertia="0.00129455 0.00667876 0.00728796" />
            <geom type="box" pos="0.05583 0 -0.046525" size="0.133372 0.051694 0.031017" name="right_foot" rgba="0.15 0.15 0.15 1" />
            <site name="right_ankle" pos="0 0 0" />
          </body>
          <site name="right_knee" pos="0 0 0" />
        </body>
        <site name="right_hip" pos="0 0 0" />
      </body>
      <site name="pelvis" pos="0 0 0" />
    </body>
    <body name="keypoint_pelvis" mocap="true" pos="-0.11 -0.0004 0.923">
      <geom size="0.018" rgba="1 0.3 0.1 1" contype="0" />
    </body>
    <body name="keypoint_right_hip" mocap="true" pos="-0.1098 -0.0934 0.9231">
      <geom size="0.018" rgba="1 0.3 0.1 1" contype="0" />
    </body>
    <body name="keypoint_right_knee" mocap="true" pos="0.0357 -0.1804 0.5211">
      <geom size="0.018" rgba="1 0.3 0.1 1" contype="0" />
    </body>
    <body name="keypoint_right_ankle" mocap="true" pos="0 -0.2378 0.0775">
      <geom size="0.018" rgba="1 0.3 0.1 1" contype="0" />
    </body>
    <body name="keypoint_left_hip" mocap="true" pos="-0.1101 0.0927 0.9228">
      <geom size="0.018" rgba="1 0.3 0.1 1" contype="0" />
    </body>
    <body name="keypoint_left_knee" mocap="true" pos="0.0361 0.1795 0.521">
      <geom size="0.018" rgba="1 0.3 0.1 1" contype="0" />
    </body>
    <body name="keypoint_left_ankle" mocap="true" pos="0 0.2378 0.0775">
      <geom size="0.018" rgba="1 0.3 0.1 1" contype="0" />
    </body>
    <body name="keypoint_spine" mocap="true" pos="-0.0068 0.0023 1.1551">
      <geom size="0.018" rgba="1 0.3 0.1 1" contype="0" />
    </body>
    <body name="keypoint_thorax" mocap="true" pos="0.1429 0.0041 1.3844">
      <geom size="0.018" rgba="1 0.3 0.1 1" contype="0" />
    </body>
    <body name="keypoint_nose" mocap="true" pos="0.2924 0.0037 1.4093">
      <geom size="0.018" rgba="1 0.3 0.1 1" contype="0" />
    </body>
    <body name="keypoint_head" mocap="true" pos="0.3375 0.0035 1.5363">
      <geom size="0.018" rgba="1 0.3 0.1 1" contype="0" />
    </body>
    <body name="keypoint_left_shoulder" mocap="true" pos="0.1527 0.196 1.3789">
      <geom size="0.018" rgba="1 0.3 0.1 1" contype="0" />
    </body>
    <body name="keypoint_left_elbow" mocap="true" pos="0.1491 0.0924 1.1064">
      <geom size="0.018" rgba="1 0.3 0.1 1" contype="0" />
    </body>
    <body name="keypoint_left_wrist" mocap="true" pos="0.225 -0.0104 0.8594">
      <geom size="0.018" rgba="1 0.3 0.1 1" contype="0" />
    </body>
    <body name="keypoint_right_shoulder" mocap="true" pos="0.1625 -0.1799 1.3352">
      <geom size="0.018" rgba="1 0.3 0.1 1" contype="0" />
    </body>
    <body name="keypoint_right_elbow" mocap="true" pos="0.1908 -0.1141 1.0526">
      <geom size="0.018" rgba="1 0.3 0.1 1" contype="0" />
    </body>
    <body name="keypoint_right_wrist" mocap="true" pos="0.2855 -0.0476 0.7997">
      <geom size="0.018" rgba="1 0.3 0.1 1" contype="0" />
    </body>
    <geom name="tee" type="box" pos="1.010861 0.042626 0.01" size="0.005 0.005 0.01" rgba="1 1 1 1" contype="0" conaffinity="2" />
    <body name="ball" pos="1.010861 0.042626 0.04134">
      <freejoint name="ball" />
      <geom name="ball" size="0.02134" mass="0.0459" rgba="1 1 1 1" contype="3" />
    </body>
  </worldbody>
  <equality>
    <weld name="trail_hand" site1="trail_palm" site2="trail_hand_on_club" solref="0.004 1" solimp="0.99 0.999 0.001" />
  </equality>
  <actuator>
    <motor name="lumbar_flexion" joint="lumbar_flexion" ctrlrange="-150 150" />
    <motor name="lumbar_bend" joint="lumbar_bend" ctrlrange="-150 150" />
    <motor name="lumbar_rotation" joint="lumbar_rotation" ctrlrange="-150 150" />
    <motor name="thoracic_flexion" joint="thoracic_flexion" ctrlrange="-150 150" />
    <motor name="thoracic_bend" joint="thoracic_bend" ctrlrange="-150 150" />
    <motor name="thoracic_rotation" joint="thoracic_rotation" ctrlrange="-150 150" />
    <motor name="neck_flexion" joint="neck_flexion" ctrlrange="-50 50" />
    <motor name="neck_bend" joint="neck_bend" ctrlrange="-50 50" />
    <motor name="neck_rotation" joint="neck_rotation" ctrlrange="-50 50" />
    <motor name="left_girdle_elevation" joint="left_girdle_elevation" ctrlrange="-100 100" />
    <motor name="left_girdle_protraction" joint="left_girdle_protraction" ctrlrange="-100 100" />
    <motor name="left_shoulder_flexion" joint="left_shoulder_flexion" ctrlrange="-100 100" />
    <motor name="left_shoulder_abduction" joint="left_shoulder_abduction" ctrlrange="-100 100" />
    <motor name="left_shoulder_rotation" joint="left_shoulder_rotation" ctrlrange="-100 100" />
    <motor name="left_elbow" joint="left_elbow" ctrlrange="-80 80" />
    <motor name="left_forearm_rotation" joint="left_forearm_rotation" ctrlrange="-80 80" />
    <motor name="left_wrist_flexion" joint="left_wrist_flexion" ctrlrange="-50 50" />
    <motor name="left_wrist_deviation" joint="left_wrist_deviation" ctrlrange="-50 50" />
    <motor name="right_girdle_elevation" joint="right_girdle_elevation" ctrlrange="-100 100" />
    <motor name="right_girdle_protraction" joint="right_girdle_protraction" ctrlrange="-100 100" />
    <motor name="right_shoulder_flexion" joint="right_shoulder_flexion" ctrlrange="-100 100" />
    <motor name="right_shoulder_abduction" joint="right_shoulder_abduction" ctrlrange="-100 100" />
    <motor name="right_shoulder_rotation" joint="right_shoulder_rotation" ctrlrange="-100 100" />
    <motor name="right_elbow" joint="right_elbow" ctrlrange="-80 80" />
    <motor name="right_forearm_rotation" joint="right_forearm_rotation" ctrlrange="-80 80" />
    <motor name="right_wrist_flexion" joint="right_wrist_flexion" ctrlrange="-50 50" />
    <motor name="right_wrist_deviation" joint="right_wrist_deviation" ctrlrange="-50 50" />
    <motor name="left_hip_flexion" joint="left_hip_flexion" ctrlrange="-150 150" />
    <motor name="left_hip_abduction" joint="left_hip_abduction" ctrlrange="-150 150" />
    <motor name="left_hip_rotation" joint="left_hip_rotation" ctrlrange="-150 150" />
    <motor name="left_knee" joint="left_knee" ctrlrange="-150 150" />
    <motor name="left_ankle_flexion" joint="left_ankle_flexion" ctrlrange="-60 60" />
    <motor name="left_ankle_roll" joint="left_ankle_roll" ctrlrange="-60 60" />
    <motor name="left_ankle_rotation" joint="left_ankle_rotation" ctrlrange="-60 60" />
    <motor name="right_hip_flexion" joint="right_hip_flexion" ctrlrange="-150 150" />
    <motor name="right_hip_abduction" joint="right_hip_abduction" ctrlrange="-150 150" />
    <motor name="right_hip_rotation" joint="right_hip_rotation" ctrlrange="-150 150" />
    <motor name="right_knee" joint="right_knee" ctrlrange="-150 150" />
    <motor name="right_ankle_flexion" joint="right_ankle_flexion" ctrlrange="-60 60" />
    <motor name="right_ankle_roll" joint="right_ankle_roll" ctrlrange="-60 60" />
    <motor name="right_ankle_rotation" joint="right_ankle_rotation" ctrlrange="-60 60" />
  </actuator>
  <contact>
    <pair geom1="face" geom2="ball" condim="1" solref="-1000 -1830" solimp="0.99 0.99 0.001" />
  </contact>
  <keyframe>
    <key name="address" qpos="-0.10998 -0.000389 0.922966 0.982245 -0.001048 0.187599 0.000597 0.100814 -0.020418 0.00564 0.177298 0.029844 0.009948 0.252148 -0.001741 -0.012802 0.111002 0.078435 0.699 -0.413985 -0.026014 0.290325 0.004552 -0.378773 -0.344149 -0.044606 0.256672 0.767861 -0.005186 -0.076244 0.251774 -0.023373 -0.241106 -0.40441 0.72677 0.201451 -0.122657 0.429705 0.054736 0.143423 -0.021976 0.724401 0.199376 -0.133494 0.427935 0.053541 0.141594 -0.015914 1.010861 0.042626 0.04134 1 0 0 0" />
  </keyframe>
</mujoco>
