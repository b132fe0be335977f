# SPDX-License-Identifier: GPL-2.0
"""The test bed. All of it runs inside the Debian root that ./enter prepares."""
