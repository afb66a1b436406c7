"""The compiled part of the package. Its modules import only each other and `panda_core.kernels`.

`layout` names the data, `kinematics` is the geometry, and `goal` says what counts
as a solution. `newton`, `optimiser` (on its `objectives`) and `posture` each take one step.
`attempts` says when to restart. `search` runs the steps and reports solutions, and `ranking` scores
those. `rows` runs batches and paths, and `approach` does most of a batch's work in lanes.
"""
