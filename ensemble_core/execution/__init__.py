"""Job execution: the result cache, the fair queue and the worker processes."""
