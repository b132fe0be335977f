# SPDX-License-Identifier: GPL-2.0
"""The checks of make test that are not guest tests or KUnit suites."""
