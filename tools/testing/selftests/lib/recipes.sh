# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Runs the commands that Documentation/ gives its readers.

DOCUMENTATION=$(realpath "${BASH_SOURCE%/*}/../../../../Documentation")

# recipe_text NAME: prints the manual's code block of that name.
recipe_text() {
	awk -v name="$1" '
		$1 == ":name:" { inside = $2 == name; found += inside; next }
		/^[^ ]/ { inside = 0 }
		inside { print substr($0, 4) }
		END { exit found != 1 }' "$DOCUMENTATION"/*.rst || fail "there is not one recipe $1"
}

# recipe NAME: runs that code block in this shell, so the variables that it sets stay set.
recipe() {
	local commands folder=$PWD

	commands=$(recipe_text "$1")
	eval "$commands"
	cd "$folder" || fail "$folder is gone"
}

# as_server COMMAND... and as_client COMMAND...: run it with the recipes' variables set for rb or
# ra.
as_server() {
	DEV=rb SERVER=$B CLIENT=$A "$@"
}

as_client() {
	DEV=ra SERVER=$B CLIENT=$A "$@"
}
