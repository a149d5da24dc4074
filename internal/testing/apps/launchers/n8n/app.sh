# shellcheck shell=bash
# n8n on SQLite. Its JWT cookie works only with a header that names the browser.

install_app() {
	need_debian sqlite3 socat g++ make
	from_conda_forge nodejs=24
	from_npm --legacy-peer-deps n8n@2.39.10
	# Its ready-made binary is not in the package.
	CPATH=$INSTALL/env/include CFLAGS=-O0 CXXFLAGS=-O0 \
		npm rebuild --prefix "$INSTALL" --loglevel=error --build-from-source --nodedir="$INSTALL/env" sqlite3 >/dev/null
}

start_n8n() {
	N8N_LISTEN_ADDRESS=127.0.0.3 N8N_PORT=$PORT N8N_RUNNERS_BROKER_PORT=$((PORT - 20000)) N8N_DIAGNOSTICS_ENABLED=false \
		N8N_VERSION_NOTIFICATIONS_ENABLED=false NODE_COMPILE_CACHE=$SHARED/compiled n8n start &
	await curl -f "http://127.0.0.3:$PORT/healthz/readiness"
}

set_up() {
	PORT=25678
	start_n8n
	curl -fsS -o /dev/null "http://127.0.0.3:$PORT/rest/owner/setup" \
		--json "{\"email\": \"ada@example.com\", \"firstName\": \"Ada\", \"lastName\": \"Lovelace\", \"password\": \"$PASSWORD\"}"
}

# n8n answers 200 while it is still starting, so it is put on its address only once it is ready.
serve() {
	start_n8n
	exec socat "TCP-LISTEN:$PORT,bind=$ADDRESS,fork,reuseaddr,backlog=256" "TCP:127.0.0.3:$PORT"
}

# A token holds a digest of the password's hash, so a new salt ends the sessions.
revoke() {
	local hash
	hash=$(node -p "require('$INSTALL/node_modules/bcryptjs').hashSync(process.env.PASSWORD, 8)")
	sqlite .n8n/database.sqlite "update user set password = '$hash'"
}

writes() { sqlite .n8n/database.sqlite 'select count(*) from workflow_entity'; }
