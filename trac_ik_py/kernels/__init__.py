"""The compiled part of the package. Its modules import only each other and `panda_core.kernels`.

`layout` names the data, `kinematics` is the geometry, and `goal` says what counts
as a solution. `newton`, `optimiser` (on its `objectives`) and `posture` each take one step.
`search` restarts the steps and reports solutions, `ranking` scores those, and `rows` runs batches.
"""
