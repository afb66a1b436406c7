<!-- An example of a tool: a pen in a holder. Choose it with tool:=pen.xml.
     The origin is the flange, and z points away from the arm. The geoms give the mass. -->
<mujoco model="pen">
  <worldbody>
    <body name="holder">
      <geom name="plate" type="cylinder" size="0.032" fromto="0 0 0 0 0 0.015" mass="0.12" rgba="0.25 0.25 0.25 1"/>
      <geom name="sleeve" type="cylinder" size="0.013" fromto="0 0 0.015 0 0 0.08" mass="0.06" rgba="0.9 0.55 0.1 1"/>
      <geom name="pen" type="capsule" size="0.004" fromto="0 0 0.08 0 0 0.156" mass="0.02" rgba="0.15 0.3 0.8 1"/>
      <site name="tcp" pos="0 0 0.16" size="0.002" group="4"/>
    </body>
  </worldbody>
</mujoco>
