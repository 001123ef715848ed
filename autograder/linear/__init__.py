"""The checks that all linear classifiers share. Assignments import this kit, and the engine never does.

A loss function is f(W, X, y, reg) -> (loss, dW), with W (D, C), X (N, D) and y (N,). Its loss is a mean over
the images of something of their scores, plus an L2 penalty. Students get these files, so none computes one.
"""
