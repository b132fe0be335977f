# SPDX-License-Identifier: GPL-2.0
"""The benchmarks that "make bench" runs."""
