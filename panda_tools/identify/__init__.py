"""`panda-identify`: the joints of your own arm, from a recording of its moves."""
