# shellcheck shell=bash
# code-server, the editor.

install_app() { from_conda_forge code-server=4; }

# Each start hashes the password with a new salt, which ends the sessions.
serve() {
	local argon2
	argon2=$(find "$INSTALL/env" -maxdepth 5 -type d -path '*/node_modules/argon2' -print -quit)
	HASHED_PASSWORD=$(node -e "require('$argon2').hash(process.env.PASSWORD).then(console.log)")
	export HASHED_PASSWORD
	exec env -u PASSWORD -u PORT code-server --bind-addr "$ADDRESS:$PORT" --disable-telemetry --disable-update-check
}
