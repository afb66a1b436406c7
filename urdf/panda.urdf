<?xml version="1.0"?>
<!-- The Franka Panda with its hand: the same robot as mjcf/panda.xml. Sources: docs/model.md.
     URDF has no capsule, so each one is a cylinder and two spheres. -->
<robot name="panda">
  <material name="panda_white"><color rgba="0.95 0.95 0.95 1"/></material>
  <material name="panda_dark"><color rgba="0.25 0.25 0.25 1"/></material>

  <link name="panda_link0">
    <inertial>
      <origin xyz="-0.041018 -0.00014 0.049974"/>
      <mass value="0.629769"/>
      <inertia ixx="0.00315" iyy="0.00388" izz="0.004285" ixy="8.2904e-7" ixz="0.00015" iyz="8.2299e-6"/>
    </inertial>
    <visual><origin xyz="0 0 0.068"/><geometry><cylinder radius="0.0617" length="0.136"/></geometry><material name="panda_white"/></visual>
    <visual><origin xyz="-0.02 0 0.02775"/><geometry><cylinder radius="0.093" length="0.0555"/></geometry><material name="panda_white"/></visual>
    <visual><origin xyz="-0.1037 0 0.01"/><geometry><box size="0.0924 0.1356 0.02"/></geometry><material name="panda_dark"/></visual>
    <visual><origin xyz="-0.02495 0 0.06445" rpy="0 1.44738 0"/><geometry><cylinder radius="0.0757" length="0.0398"/></geometry><material name="panda_white"/></visual>
    <visual><origin xyz="-0.0447 0 0.062"/><geometry><sphere radius="0.0757"/></geometry><material name="panda_white"/></visual>
    <visual><origin xyz="-0.0052 0 0.0669"/><geometry><sphere radius="0.0757"/></geometry><material name="panda_white"/></visual>
    <visual><origin xyz="-0.058 0 0.02865"/><geometry><cylinder radius="0.0869" length="0.0573"/></geometry><material name="panda_white"/></visual>
    <collision><origin xyz="0 0 0.068"/><geometry><cylinder radius="0.0617" length="0.136"/></geometry></collision>
    <collision><origin xyz="-0.02 0 0.02775"/><geometry><cylinder radius="0.093" length="0.0555"/></geometry></collision>
    <collision><origin xyz="-0.1037 0 0.01"/><geometry><box size="0.0924 0.1356 0.02"/></geometry></collision>
    <collision><origin xyz="-0.02495 0 0.06445" rpy="0 1.44738 0"/><geometry><cylinder radius="0.0757" length="0.0398"/></geometry></collision>
    <collision><origin xyz="-0.0447 0 0.062"/><geometry><sphere radius="0.0757"/></geometry></collision>
    <collision><origin xyz="-0.0052 0 0.0669"/><geometry><sphere radius="0.0757"/></geometry></collision>
    <collision><origin xyz="-0.058 0 0.02865"/><geometry><cylinder radius="0.0869" length="0.0573"/></geometry></collision>
  </link>

  <joint name="panda_joint1" type="revolute">
    <parent link="panda_link0"/>
    <child link="panda_link1"/>
    <origin xyz="0 0 0.333" rpy="0 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-2.8973" upper="2.8973" velocity="2.175" effort="87"/>
    <dynamics damping="1"/>
  </joint>
  <link name="panda_link1">
    <inertial>
      <origin xyz="0.003875 0.002081 -0.04762"/>
      <mass value="4.970684"/>
      <inertia ixx="0.70337" iyy="0.70661" izz="0.009117" ixy="-0.000139" ixz="0.006772" iyz="0.019169"/>
    </inertial>
    <visual><origin xyz="0 0 -0.1711"/><geometry><cylinder radius="0.0567" length="0.0418"/></geometry><material name="panda_white"/></visual>
    <visual><origin xyz="0 -0.02135 -0.06415" rpy="0 0.20839 -1.5708"/><geometry><cylinder radius="0.061" length="0.13195"/></geometry><material name="panda_white"/></visual>
    <visual><origin xyz="0 -0.0077 -0.1287"/><geometry><sphere radius="0.061"/></geometry><material name="panda_white"/></visual>
    <visual><origin xyz="0 -0.035 0.0004"/><geometry><sphere radius="0.061"/></geometry><material name="panda_white"/></visual>
    <visual><origin xyz="0 -0.04735 -0.07025" rpy="0 0.37016 -1.5708"/><geometry><cylinder radius="0.0537" length="0.14899"/></geometry><material name="panda_white"/></visual>
    <visual><origin xyz="0 -0.0204 -0.1397"/><geometry><sphere radius="0.0537"/></geometry><material name="panda_white"/></visual>
    <visual><origin xyz="0 -0.0743 -0.0008"/><geometry><sphere radius="0.0537"/></geometry><material name="panda_white"/></visual>
    <collision><origin xyz="0 0 -0.1711"/><geometry><cylinder radius="0.0567" length="0.0418"/></geometry></collision>
    <collision><origin xyz="0 -0.02135 -0.06415" rpy="0 0.20839 -1.5708"/><geometry><cylinder radius="0.061" length="0.13195"/></geometry></collision>
    <collision><origin xyz="0 -0.0077 -0.1287"/><geometry><sphere radius="0.061"/></geometry></collision>
    <collision><origin xyz="0 -0.035 0.0004"/><geometry><sphere radius="0.061"/></geometry></collision>
    <collision><origin xyz="0 -0.04735 -0.07025" rpy="0 0.37016 -1.5708"/><geometry><cylinder radius="0.0537" length="0.14899"/></geometry></collision>
    <collision><origin xyz="0 -0.0204 -0.1397"/><geometry><sphere radius="0.0537"/></geometry></collision>
    <collision><origin xyz="0 -0.0743 -0.0008"/><geometry><sphere radius="0.0537"/></geometry></collision>
  </link>

  <joint name="panda_joint2" type="revolute">
    <parent link="panda_link1"/>
    <child link="panda_link2"/>
    <origin xyz="0 0 0" rpy="-1.5707963267948966 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-1.7628" upper="1.7628" velocity="2.175" effort="87"/>
    <dynamics damping="1"/>
  </joint>
  <link name="panda_link2">
    <inertial>
      <origin xyz="-0.003141 -0.02872 0.003495"/>
      <mass value="0.646926"/>
      <inertia ixx="0.007962" iyy="0.02811" izz="0.025995" ixy="-0.003925" ixz="0.010254" iyz="0.000704"/>
    </inertial>
    <visual><origin xyz="0 -0.1568 0" rpy="0 1.5708 1.5708"/><geometry><cylinder radius="0.0567" length="0.0744"/></geometry><material name="panda_white"/></visual>
    <visual><origin xyz="0 -0.06825 0.02365" rpy="0 1.39036 1.5708"/><geometry><cylinder radius="0.0617" length="0.13875"/></geometry><material name="panda_white"/></visual>
    <visual><origin xyz="0 -0.1365 0.0112"/><geometry><sphere radius="0.0617"/></geometry><material name="panda_white"/></visual>
    <visual><origin xyz="0 0 0.0361"/><geometry><sphere radius="0.0617"/></geometry><material name="panda_white"/></visual>
    <visual><origin xyz="0 -0.0563 0.05495" rpy="0 1.188 1.5708"/><geometry><cylinder radius="0.0512" length="0.12182"/></geometry><material name="panda_white"/></visual>
    <visual><origin xyz="0 -0.1128 0.0322"/><geometry><sphere radius="0.0512"/></geometry><material name="panda_white"/></visual>
    <visual><origin xyz="0 0.0002 0.0777"/><geometry><sphere radius="0.0512"/></geometry><material name="panda_white"/></visual>
    <collision><origin xyz="0 -0.1568 0" rpy="0 1.5708 1.5708"/><geometry><cylinder radius="0.0567" length="0.0744"/></geometry></collision>
    <collision><origin xyz="0 -0.06825 0.02365" rpy="0 1.39036 1.5708"/><geometry><cylinder radius="0.0617" length="0.13875"/></geometry></collision>
    <collision><origin xyz="0 -0.1365 0.0112"/><geometry><sphere radius="0.0617"/></geometry></collision>
    <collision><origin xyz="0 0 0.0361"/><geometry><sphere radius="0.0617"/></geometry></collision>
    <collision><origin xyz="0 -0.0563 0.05495" rpy="0 1.188 1.5708"/><geometry><cylinder radius="0.0512" length="0.12182"/></geometry></collision>
    <collision><origin xyz="0 -0.1128 0.0322"/><geometry><sphere radius="0.0512"/></geometry></collision>
    <collision><origin xyz="0 0.0002 0.0777"/><geometry><sphere radius="0.0512"/></geometry></collision>
  </link>

  <joint name="panda_joint3" type="revolute">
    <parent link="panda_link2"/>
    <child link="panda_link3"/>
    <origin xyz="0 -0.316 0" rpy="1.5707963267948966 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-2.8973" upper="2.8973" velocity="2.175" effort="87"/>
    <dynamics damping="1"/>
  </joint>
  <link name="panda_link3">
    <inertial>
      <origin xyz="0.027518 0.039252 -0.066502"/>
      <mass value="3.228604"/>
      <inertia ixx="0.037242" iyy="0.036155" izz="0.01083" ixy="-0.004761" ixz="-0.011396" iyz="-0.012805"/>
    </inertial>
    <visual><origin xyz="0 0 -0.0995"/><geometry><cylinder radius="0.0575" length="0.043"/></geometry><material name="panda_white"/></visual>
    <visual><origin xyz="0.05345 0.0324 -0.03545" rpy="0 0.78253 0.61895"/><geometry><cylinder radius="0.0625" length="0.08898"/></geometry><material name="panda_white"/></visual>
    <visual><origin xyz="0.0279 0.0142 -0.067"/><geometry><sphere radius="0.0625"/></geometry><material name="panda_white"/></visual>
    <visual><origin xyz="0.079 0.0506 -0.0039"/><geometry><sphere radius="0.0625"/></geometry><material name="panda_white"/></visual>
    <visual><origin xyz="0.04765 0.0194 -0.03375" rpy="0 0.85562 0.41203"/><geometry><cylinder radius="0.0617" length="0.09989"/></geometry><material name="panda_white"/></visual>
    <visual><origin xyz="0.0131 0.0043 -0.0665"/><geometry><sphere radius="0.0617"/></geometry><material name="panda_white"/></visual>
    <visual><origin xyz="0.0822 0.0345 -0.001"/><geometry><sphere radius="0.0617"/></geometry><material name="panda_white"/></visual>
    <collision><origin xyz="0 0 -0.0995"/><geometry><cylinder radius="0.0575" length="0.043"/></geometry></collision>
    <collision><origin xyz="0.05345 0.0324 -0.03545" rpy="0 0.78253 0.61895"/><geometry><cylinder radius="0.0625" length="0.08898"/></geometry></collision>
    <collision><origin xyz="0.0279 0.0142 -0.067"/><geometry><sphere radius="0.0625"/></geometry></collision>
    <collision><origin xyz="0.079 0.0506 -0.0039"/><geometry><sphere radius="0.0625"/></geometry></collision>
    <collision><origin xyz="0.04765 0.0194 -0.03375" rpy="0 0.85562 0.41203"/><geometry><cylinder radius="0.0617" length="0.09989"/></geometry></collision>
    <collision><origin xyz="0.0131 0.0043 -0.0665"/><geometry><sphere radius="0.0617"/></geometry></collision>
    <collision><origin xyz="0.0822 0.0345 -0.001"/><geometry><sphere radius="0.0617"/></geometry></collision>
  </link>

  <joint name="panda_joint4" type="revolute">
    <parent link="panda_link3"/>
    <child link="panda_link4"/>
    <origin xyz="0.0825 0 0" rpy="1.5707963267948966 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-3.0718" upper="-0.0698" velocity="2.175" effort="87"/>
    <dynamics damping="1"/>
  </joint>
  <link name="panda_link4">
    <inertial>
      <origin xyz="-0.05317 0.104419 0.027454"/>
      <mass value="3.587895"/>
      <inertia ixx="0.025853" iyy="0.019552" izz="0.028323" ixy="0.007796" ixz="-0.001332" iyz="0.008641"/>
    </inertial>
    <visual><origin xyz="-0.0825 0.10115 0" rpy="0 1.5708 -1.5708"/><geometry><cylinder radius="0.0574" length="0.0457"/></geometry><material name="panda_white"/></visual>
    <visual><origin xyz="-0.0417 0.0422 0.02085" rpy="0 1.23594 -0.7854"/><geometry><cylinder radius="0.0655" length="0.07577"/></geometry><material name="panda_white"/></visual>
    <visual><origin xyz="-0.067 0.0675 0.0084"/><geometry><sphere radius="0.0655"/></geometry><material name="panda_white"/></visual>
    <visual><origin xyz="-0.0164 0.0169 0.0333"/><geometry><sphere radius="0.0655"/></geometry><material name="panda_white"/></visual>
    <visual><origin xyz="-0.00125 0.00125 0.04285" rpy="0 0.18883 2.35619"/><geometry><cylinder radius="0.0604" length="0.01883"/></geometry><material name="panda_white"/></visual>
    <visual><origin xyz="0 0 0.0336"/><geometry><sphere radius="0.0604"/></geometry><material name="panda_white"/></visual>
    <visual><origin xyz="-0.0025 0.0025 0.0521"/><geometry><sphere radius="0.0604"/></geometry><material name="panda_white"/></visual>
    <collision><origin xyz="-0.0825 0.10115 0" rpy="0 1.5708 -1.5708"/><geometry><cylinder radius="0.0574" length="0.0457"/></geometry></collision>
    <collision><origin xyz="-0.0417 0.0422 0.02085" rpy="0 1.23594 -0.7854"/><geometry><cylinder radius="0.0655" length="0.07577"/></geometry></collision>
    <collision><origin xyz="-0.067 0.0675 0.0084"/><geometry><sphere radius="0.0655"/></geometry></collision>
    <collision><origin xyz="-0.0164 0.0169 0.0333"/><geometry><sphere radius="0.0655"/></geometry></collision>
    <collision><origin xyz="-0.00125 0.00125 0.04285" rpy="0 0.18883 2.35619"/><geometry><cylinder radius="0.0604" length="0.01883"/></geometry></collision>
    <collision><origin xyz="0 0 0.0336"/><geometry><sphere radius="0.0604"/></geometry></collision>
    <collision><origin xyz="-0.0025 0.0025 0.0521"/><geometry><sphere radius="0.0604"/></geometry></collision>
  </link>

  <joint name="panda_joint5" type="revolute">
    <parent link="panda_link4"/>
    <child link="panda_link5"/>
    <origin xyz="-0.0825 0.384 0" rpy="-1.5707963267948966 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-2.8973" upper="2.8973" velocity="2.61" effort="12"/>
    <dynamics damping="1"/>
  </joint>
  <link name="panda_link5">
    <inertial>
      <origin xyz="-0.011953 0.041065 -0.038437"/>
      <mass value="1.225946"/>
      <inertia ixx="0.035549" iyy="0.029474" izz="0.008627" ixy="-0.002117" ixz="-0.004037" iyz="0.000229"/>
    </inertial>
    <visual><origin xyz="0 0 -0.24"/><geometry><cylinder radius="0.0563" length="0.044"/></geometry><material name="panda_white"/></visual>
    <visual><origin xyz="0 0.02795 -0.11475" rpy="0 0.2241 1.5708"/><geometry><cylinder radius="0.0566" length="0.17774"/></geometry><material name="panda_white"/></visual>
    <visual><origin xyz="0 0.0082 -0.2014"/><geometry><sphere radius="0.0566"/></geometry><material name="panda_white"/></visual>
    <visual><origin xyz="0 0.0477 -0.0281"/><geometry><sphere radius="0.0566"/></geometry><material name="panda_white"/></visual>
    <visual><origin xyz="0 0.05445 -0.1025" rpy="0 0.24031 1.5708"/><geometry><cylinder radius="0.053" length="0.20798"/></geometry><material name="panda_white"/></visual>
    <visual><origin xyz="0 0.0297 -0.2035"/><geometry><sphere radius="0.053"/></geometry><material name="panda_white"/></visual>
    <visual><origin xyz="0 0.0792 -0.0015"/><geometry><sphere radius="0.053"/></geometry><material name="panda_white"/></visual>
    <visual><origin xyz="0 0.057 0" rpy="0 1.5708 1.5708"/><geometry><cylinder radius="0.0461" length="0.0896"/></geometry><material name="panda_white"/></visual>
    <collision><origin xyz="0 0 -0.24"/><geometry><cylinder radius="0.0563" length="0.044"/></geometry></collision>
    <collision><origin xyz="0 0.02795 -0.11475" rpy="0 0.2241 1.5708"/><geometry><cylinder radius="0.0566" length="0.17774"/></geometry></collision>
    <collision><origin xyz="0 0.0082 -0.2014"/><geometry><sphere radius="0.0566"/></geometry></collision>
    <collision><origin xyz="0 0.0477 -0.0281"/><geometry><sphere radius="0.0566"/></geometry></collision>
    <collision><origin xyz="0 0.05445 -0.1025" rpy="0 0.24031 1.5708"/><geometry><cylinder radius="0.053" length="0.20798"/></geometry></collision>
    <collision><origin xyz="0 0.0297 -0.2035"/><geometry><sphere radius="0.053"/></geometry></collision>
    <collision><origin xyz="0 0.0792 -0.0015"/><geometry><sphere radius="0.053"/></geometry></collision>
    <collision><origin xyz="0 0.057 0" rpy="0 1.5708 1.5708"/><geometry><cylinder radius="0.0461" length="0.0896"/></geometry></collision>
  </link>

  <joint name="panda_joint6" type="revolute">
    <parent link="panda_link5"/>
    <child link="panda_link6"/>
    <origin xyz="0 0 0" rpy="1.5707963267948966 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-0.0175" upper="3.7525" velocity="2.61" effort="12"/>
    <dynamics damping="1"/>
  </joint>
  <link name="panda_link6">
    <inertial>
      <origin xyz="0.060149 -0.014117 -0.010517"/>
      <mass value="1.666555"/>
      <inertia ixx="0.001964" iyy="0.004354" izz="0.005433" ixy="0.000109" ixz="-0.001158" iyz="0.000341"/>
    </inertial>
    <visual><origin xyz="0 0 0.00945"/><geometry><cylinder radius="0.0445" length="0.0533"/></geometry><material name="panda_white"/></visual>
    <visual><origin xyz="0.088 -0.0115 0" rpy="0 1.5708 1.5708"/><geometry><cylinder radius="0.0473" length="0.0744"/></geometry><material name="panda_white"/></visual>
    <visual><origin xyz="0.0399 0.02255 0.00695" rpy="0 1.72311 0.37031"/><geometry><cylinder radius="0.0459" length="0.0903"/></geometry><material name="panda_white"/></visual>
    <visual><origin xyz="-0.0017 0.0064 0.0138"/><geometry><sphere radius="0.0459"/></geometry><material name="panda_white"/></visual>
    <visual><origin xyz="0.0815 0.0387 0.0001"/><geometry><sphere radius="0.0459"/></geometry><material name="panda_white"/></visual>
    <visual><origin xyz="0.0377 -0.00785 0.00845" rpy="0 1.78673 -0.13597"/><geometry><cylinder radius="0.0509" length="0.04154"/></geometry><material name="panda_white"/></visual>
    <visual><origin xyz="0.0176 -0.0051 0.0129"/><geometry><sphere radius="0.0509"/></geometry><material name="panda_white"/></visual>
    <visual><origin xyz="0.0578 -0.0106 0.004"/><geometry><sphere radius="0.0509"/></geometry><material name="panda_white"/></visual>
    <collision><origin xyz="0 0 0.00945"/><geometry><cylinder radius="0.0445" length="0.0533"/></geometry></collision>
    <collision><origin xyz="0.088 -0.0115 0" rpy="0 1.5708 1.5708"/><geometry><cylinder radius="0.0473" length="0.0744"/></geometry></collision>
    <collision><origin xyz="0.0399 0.02255 0.00695" rpy="0 1.72311 0.37031"/><geometry><cylinder radius="0.0459" length="0.0903"/></geometry></collision>
    <collision><origin xyz="-0.0017 0.0064 0.0138"/><geometry><sphere radius="0.0459"/></geometry></collision>
    <collision><origin xyz="0.0815 0.0387 0.0001"/><geometry><sphere radius="0.0459"/></geometry></collision>
    <collision><origin xyz="0.0377 -0.00785 0.00845" rpy="0 1.78673 -0.13597"/><geometry><cylinder radius="0.0509" length="0.04154"/></geometry></collision>
    <collision><origin xyz="0.0176 -0.0051 0.0129"/><geometry><sphere radius="0.0509"/></geometry></collision>
    <collision><origin xyz="0.0578 -0.0106 0.004"/><geometry><sphere radius="0.0509"/></geometry></collision>
  </link>

  <joint name="panda_joint7" type="revolute">
    <parent link="panda_link6"/>
    <child link="panda_link7"/>
    <origin xyz="0.088 0 0" rpy="1.5707963267948966 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-2.8973" upper="2.8973" velocity="2.61" effort="12"/>
    <dynamics damping="1"/>
  </joint>
  <link name="panda_link7">
    <inertial>
      <origin xyz="0.010517 -0.004252 0.061597"/>
      <mass value="0.735522"/>
      <inertia ixx="0.012516" iyy="0.010027" izz="0.004815" ixy="-0.000428" ixz="-0.001196" iyz="-0.000741"/>
    </inertial>
    <visual><origin xyz="0 0 0.08065"/><geometry><cylinder radius="0.043" length="0.0527"/></geometry><material name="panda_white"/></visual>
    <visual><origin xyz="0.0322 0.01405 0.07775" rpy="0 1.50950 1.02471"/><geometry><cylinder radius="0.0283" length="0.02122"/></geometry><material name="panda_white"/></visual>
    <visual><origin xyz="0.0267 0.005 0.0771"/><geometry><sphere radius="0.0283"/></geometry><material name="panda_white"/></visual>
    <visual><origin xyz="0.0377 0.0231 0.0784"/><geometry><sphere radius="0.0283"/></geometry><material name="panda_white"/></visual>
    <visual><origin xyz="0.019 0.0444 0.0804" rpy="0 1.39072 0.55563"/><geometry><cylinder radius="0.0222" length="0.04355"/></geometry><material name="panda_white"/></visual>
    <visual><origin xyz="0.0008 0.0331 0.0765"/><geometry><sphere radius="0.0222"/></geometry><material name="panda_white"/></visual>
    <visual><origin xyz="0.0372 0.0557 0.0843"/><geometry><sphere radius="0.0222"/></geometry><material name="panda_white"/></visual>
    <visual><origin xyz="0.01765 0.00815 0.08245" rpy="0 1.52566 0.65013"/><geometry><cylinder radius="0.0204" length="0.09972"/></geometry><material name="panda_white"/></visual>
    <visual><origin xyz="-0.022 -0.022 0.0802"/><geometry><sphere radius="0.0204"/></geometry><material name="panda_white"/></visual>
    <visual><origin xyz="0.0573 0.0383 0.0847"/><geometry><sphere radius="0.0204"/></geometry><material name="panda_white"/></visual>
    <collision><origin xyz="0 0 0.08065"/><geometry><cylinder radius="0.043" length="0.0527"/></geometry></collision>
    <collision><origin xyz="0.0322 0.01405 0.07775" rpy="0 1.50950 1.02471"/><geometry><cylinder radius="0.0283" length="0.02122"/></geometry></collision>
    <collision><origin xyz="0.0267 0.005 0.0771"/><geometry><sphere radius="0.0283"/></geometry></collision>
    <collision><origin xyz="0.0377 0.0231 0.0784"/><geometry><sphere radius="0.0283"/></geometry></collision>
    <collision><origin xyz="0.019 0.0444 0.0804" rpy="0 1.39072 0.55563"/><geometry><cylinder radius="0.0222" length="0.04355"/></geometry></collision>
    <collision><origin xyz="0.0008 0.0331 0.0765"/><geometry><sphere radius="0.0222"/></geometry></collision>
    <collision><origin xyz="0.0372 0.0557 0.0843"/><geometry><sphere radius="0.0222"/></geometry></collision>
    <collision><origin xyz="0.01765 0.00815 0.08245" rpy="0 1.52566 0.65013"/><geometry><cylinder radius="0.0204" length="0.09972"/></geometry></collision>
    <collision><origin xyz="-0.022 -0.022 0.0802"/><geometry><sphere radius="0.0204"/></geometry></collision>
    <collision><origin xyz="0.0573 0.0383 0.0847"/><geometry><sphere radius="0.0204"/></geometry></collision>
  </link>

  <joint name="panda_joint8" type="fixed">
    <parent link="panda_link7"/>
    <child link="panda_link8"/>
    <origin xyz="0 0 0.107" rpy="0 0 0"/>
  </joint>
  <link name="panda_link8"/>

  <joint name="panda_hand_joint" type="fixed">
    <parent link="panda_link8"/>
    <child link="panda_hand"/>
    <origin xyz="0 0 0" rpy="0 0 -0.7853981633974483"/>
  </joint>
  <link name="panda_hand">
    <inertial>
      <origin xyz="-0.01 0 0.03"/>
      <mass value="0.73"/>
      <inertia ixx="0.001" iyy="0.0025" izz="0.0017" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual><origin xyz="0 -0.001 0.043"/><geometry><box size="0.0422 0.1948 0.046"/></geometry><material name="panda_white"/></visual>
    <visual><origin xyz="0 -0.0031 0.01045" rpy="0 1.51591 1.5708"/><geometry><cylinder radius="0.03" length="0.14402"/></geometry><material name="panda_white"/></visual>
    <visual><origin xyz="0 -0.075 0.0065"/><geometry><sphere radius="0.03"/></geometry><material name="panda_white"/></visual>
    <visual><origin xyz="0 0.0688 0.0144"/><geometry><sphere radius="0.03"/></geometry><material name="panda_white"/></visual>
    <collision><origin xyz="0 -0.001 0.043"/><geometry><box size="0.0422 0.1948 0.046"/></geometry></collision>
    <collision><origin xyz="0 -0.0031 0.01045" rpy="0 1.51591 1.5708"/><geometry><cylinder radius="0.03" length="0.14402"/></geometry></collision>
    <collision><origin xyz="0 -0.075 0.0065"/><geometry><sphere radius="0.03"/></geometry></collision>
    <collision><origin xyz="0 0.0688 0.0144"/><geometry><sphere radius="0.03"/></geometry></collision>
  </link>

  <joint name="panda_hand_tcp_joint" type="fixed">
    <parent link="panda_hand"/>
    <child link="panda_hand_tcp"/>
    <origin xyz="0 0 0.1034" rpy="0 0 0"/>
  </joint>
  <link name="panda_hand_tcp"/>

  <joint name="panda_finger_joint1" type="prismatic">
    <parent link="panda_hand"/>
    <child link="panda_leftfinger"/>
    <origin xyz="0 0 0.0584" rpy="0 0 0"/>
    <axis xyz="0 1 0"/>
    <limit lower="0" upper="0.04" velocity="0.05" effort="70"/>
    <dynamics damping="1"/>
  </joint>
  <link name="panda_leftfinger">
    <inertial>
      <origin xyz="0 0 0"/>
      <mass value="0.015"/>
      <inertia ixx="2.375e-6" iyy="2.375e-6" izz="7.5e-7" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual><origin xyz="0 0.0067 0.045"/><geometry><box size="0.0156 0.0134 0.0156"/></geometry><material name="panda_dark"/></visual>
    <visual><origin xyz="0 0.013 0.0181"/><geometry><box size="0.0188 0.02 0.0342"/></geometry><material name="panda_white"/></visual>
    <visual><origin xyz="0 0.00745 0.045"/><geometry><box size="0.0176 0.0139 0.0176"/></geometry><material name="panda_dark"/></visual>
    <visual><origin xyz="0 0.01375 0.0181"/><geometry><box size="0.0208 0.0205 0.0362"/></geometry><material name="panda_white"/></visual>
    <collision><origin xyz="0 0.0067 0.045"/><geometry><box size="0.0156 0.0134 0.0156"/></geometry></collision>
    <collision><origin xyz="0 0.013 0.0181"/><geometry><box size="0.0188 0.02 0.0342"/></geometry></collision>
    <collision><origin xyz="0 0.00745 0.045"/><geometry><box size="0.0176 0.0139 0.0176"/></geometry></collision>
    <collision><origin xyz="0 0.01375 0.0181"/><geometry><box size="0.0208 0.0205 0.0362"/></geometry></collision>
  </link>

  <joint name="panda_finger_joint2" type="prismatic">
    <parent link="panda_hand"/>
    <child link="panda_rightfinger"/>
    <origin xyz="0 0 0.0584" rpy="0 0 3.141592653589793"/>
    <axis xyz="0 1 0"/>
    <limit lower="0" upper="0.04" velocity="0.05" effort="70"/>
    <dynamics damping="1"/>
    <mimic joint="panda_finger_joint1"/>
  </joint>
  <link name="panda_rightfinger">
    <inertial>
      <origin xyz="0 0 0"/>
      <mass value="0.015"/>
      <inertia ixx="2.375e-6" iyy="2.375e-6" izz="7.5e-7" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual><origin xyz="0 0.0067 0.045"/><geometry><box size="0.0156 0.0134 0.0156"/></geometry><material name="panda_dark"/></visual>
    <visual><origin xyz="0 0.013 0.0181"/><geometry><box size="0.0188 0.02 0.0342"/></geometry><material name="panda_white"/></visual>
    <visual><origin xyz="0 0.00745 0.045"/><geometry><box size="0.0176 0.0139 0.0176"/></geometry><material name="panda_dark"/></visual>
    <visual><origin xyz="0 0.01375 0.0181"/><geometry><box size="0.0208 0.0205 0.0362"/></geometry><material name="panda_white"/></visual>
    <collision><origin xyz="0 0.0067 0.045"/><geometry><box size="0.0156 0.0134 0.0156"/></geometry></collision>
    <collision><origin xyz="0 0.013 0.0181"/><geometry><box size="0.0188 0.02 0.0342"/></geometry></collision>
    <collision><origin xyz="0 0.00745 0.045"/><geometry><box size="0.0176 0.0139 0.0176"/></geometry></collision>
    <collision><origin xyz="0 0.01375 0.0181"/><geometry><box size="0.0208 0.0205 0.0362"/></geometry></collision>
  </link>
</robot>
