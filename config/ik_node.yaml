# The defaults of ik_node. Each can be changed while the node runs.
# Leave use_sim_time off: the node needs no clock, and following /clock at 1 kHz is costly.
/**/ik_node:
  ros__parameters:
    timeout: 0.05  # s of search for a request that sets no timeout
    max_timeout: 1.0  # s; the longest search that any request gets
    epsilon: 1.0e-5  # m and rad; the largest error of a solution
