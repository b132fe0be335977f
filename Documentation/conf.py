# SPDX-License-Identifier: GPL-2.0
"""Sphinx configuration for the manual."""

project = "shca"
root_doc = "index"
highlight_language = "none"
