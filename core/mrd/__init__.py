"""Counting residual leukaemic cells, with limits and a verdict."""
