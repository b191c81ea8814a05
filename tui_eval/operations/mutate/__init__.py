"""Mutation testing for a suite: plants faults in stored traces, and sees which cases notice."""
