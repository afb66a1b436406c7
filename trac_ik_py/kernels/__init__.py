"""The compiled part of the package. Modules here import nothing from outside this folder.

`layout` names the data, `spatial` and `kinematics` are the geometry, `goal` says what counts as
a solution, `newton` takes one step, and `search` restarts the steps and keeps the best answer.
"""
