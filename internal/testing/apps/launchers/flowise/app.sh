# shellcheck shell=bash
# Flowise on SQLite. It takes its cookies only with a constant header.

install_app() {
	need_debian sqlite3 g++ make
	from_conda_forge nodejs=24
	from_npm --legacy-peer-deps flowise@3.1.4
	# Its ready-made binary is not in the package.
	CPATH=$INSTALL/env/include CFLAGS=-O0 CXXFLAGS=-O0 \
		npm rebuild --prefix "$INSTALL" --loglevel=error --build-from-source --nodedir="$INSTALL/env" sqlite3 >/dev/null
}

start_flowise() {
	DISABLE_FLOWISE_TELEMETRY=true LOG_PATH=$DIR/logs NODE_COMPILE_CACHE=$SHARED/compiled exec flowise start
}

set_up() {
	HOST=127.0.0.3 PORT=23000 start_flowise &
	await curl -f http://127.0.0.3:23000/api/v1/ping
	curl -fsS -o /dev/null http://127.0.0.3:23000/api/v1/account/register \
		--json "{\"user\": {\"name\": \"Ada Lovelace\", \"email\": \"ada@example.com\", \"credential\": \"$PASSWORD\"}}"
	sqlite .flowise/database.sqlite "insert into tool (id, name, description, color, workspaceId)
		select '$(random_hex)', 'private_tool', '', '', id from workspace"
}

serve() { HOST=$ADDRESS start_flowise; }
revoke() { sqlite .flowise/database.sqlite 'delete from login_sessions'; }
writes() { sqlite .flowise/database.sqlite 'select count(*) from variable'; }
