"""The compiled part of the package. Modules here import nothing from outside this folder.

`layout` names the data, `spatial` and `kinematics` are the geometry, and `goal` says what counts
as a solution. `newton`, `optimiser` (on its `objectives`) and `posture` each take one step.
`search` restarts the steps and reports solutions, `ranking` scores those, and `rows` runs batches.
"""
