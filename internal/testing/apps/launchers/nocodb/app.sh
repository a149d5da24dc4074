# shellcheck shell=bash
# NocoDB on SQLite. Its page sends a JWT in a header of its own, and renews it with a cookie.

install_app() {
	need_debian sqlite3 g++ make
	from_conda_forge nodejs=22
	# The version of xlsx that it asks for is not on npm.
	echo '{"overrides": {"xlsx": "0.18.5"}}' >"$INSTALL/package.json"
	from_npm --legacy-peer-deps nocodb@0.301.3
	# Its ready-made binary is not in the package.
	CPATH=$INSTALL/env/include CFLAGS=-O0 CXXFLAGS=-O0 \
		npm rebuild --prefix "$INSTALL" --loglevel=error --build-from-source --nodedir="$INSTALL/env" sqlite3 >/dev/null
}

serve() {
	export NC_ADMIN_EMAIL=ada@example.com NC_ADMIN_PASSWORD=$PASSWORD NC_DISABLE_TELE=true NC_JWT_EXPIRES_IN=${TTL:-36000}s
	run_node server.cjs
}

revoke() {
	sqlite noco.db "update nc_users_v2 set token_version = '$(random_hex)'; delete from nc_user_refresh_tokens"
}
writes() { sqlite noco.db "select count(*) from nc_api_tokens"; }
