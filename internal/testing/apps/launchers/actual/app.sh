# shellcheck shell=bash
# Actual Budget's server, with a password and no user name. A worker keeps its token in IndexedDB.

install_app() {
	need_debian sqlite3 g++ make
	from_conda_forge nodejs=22
	from_npm @actual-app/sync-server@26.9.0
	# Its ready-made binary is not in the package.
	CFLAGS=-O0 CXXFLAGS=-O0 \
		npm rebuild --prefix "$INSTALL" --build-from-source --nodedir="$INSTALL/env" better-sqlite3 >/dev/null
}

serve() { ACTUAL_DATA_DIR=$DIR ACTUAL_HOSTNAME=$ADDRESS ACTUAL_PORT=$PORT exec actual-server; }

set_up() {
	ADDRESS=127.0.0.2 PORT=5006 serve &
	await curl -f --json "{\"password\": \"$PASSWORD\"}" http://127.0.0.2:5006/account/bootstrap
	revoke
}

revoke() { sqlite server-files/account.sqlite 'delete from sessions'; }
