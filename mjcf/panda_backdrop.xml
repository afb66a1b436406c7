<!-- A floor, a sky and a light, with no arm. Include it where you attach arms yourself. -->
<mujoco model="panda backdrop">
  <visual>
    <global azimuth="140" elevation="-20" offwidth="1920" offheight="1080"/>
    <headlight ambient="0.35 0.35 0.35" diffuse="0.4 0.4 0.4" specular="0 0 0"/>
    <rgba haze="0.62 0.69 0.77 1"/>
  </visual>

  <asset>
    <texture name="sky" type="skybox" builtin="gradient" rgb1="0.45 0.56 0.7" rgb2="0.79 0.82 0.84" width="64" height="384"/>
    <texture name="floor" type="2d" builtin="checker" rgb1="0.36 0.42 0.5" rgb2="0.4 0.46 0.54" width="256" height="256"/>
    <material name="floor" texture="floor" texuniform="true" texrepeat="4 4" specular="0"/>
  </asset>

  <worldbody>
    <light name="sun" type="directional" pos="1 -0.6 2" dir="-1 0.6 -2" diffuse="0.45 0.45 0.45"/>
    <geom name="floor" type="plane" size="0 0 0.05" material="floor"/>
  </worldbody>
</mujoco>
