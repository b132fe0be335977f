#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# features.sh COMPILER FLAG...: prints features.h. It deletes the lines of feature_tests.c at which
# the compiler reports an error, and defines the names that are left.
tests=$(dirname "$0")/feature_tests.c

LC_ALL=C "$@" -Werror=incompatible-pointer-types -fsyntax-only "$tests" 2>&1 |
	sed -n 's/.*feature_tests\.c:\([0-9]*\):[0-9]*: error: .*/\1d/p' |
	sed -f - "$tests" |
	sed -n 's/.* \(HAVE_[A-Z0-9_]*\) .*/#define \1/p'
