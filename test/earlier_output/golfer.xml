<!-- Written by `golf-swing model`, which makes other subjects too. See docs/golf.md. -->
<mujoco model="golfer">
  <compiler angle="degree" autolimits="true" />
  <option timestep="0.001" integrator="implicitfast" cone="elliptic" impratio="10" />
