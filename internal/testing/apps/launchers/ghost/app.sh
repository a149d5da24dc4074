# shellcheck shell=bash
# Ghost's admin on SQLite. It ties its cookie to the Origin of the sign-in.

install_app() {
	need_debian sqlite3 g++ make
	from_conda_forge nodejs=22
	# The package holds some of its own dependencies, so it is unpacked first.
	tar -xzf "$INSTALL/$(npm pack --silent --pack-destination "$INSTALL" ghost@6.65.0)" -C "$INSTALL" --strip-components=1
	npm pkg delete --prefix "$INSTALL" devDependencies
	from_npm --legacy-peer-deps
	# Its ready-made binary is not in the package.
	CFLAGS=-O0 CXXFLAGS=-O0 \
		npm rebuild --prefix "$INSTALL" --build-from-source --nodedir="$INSTALL/env" better-sqlite3 >/dev/null
}

start_ghost() {
	cat >config.production.json <<-JSON
		{
		  "url": "$ORIGIN",
		  "server": {"host": "$ADDRESS", "port": $PORT},
		  "database": {"client": "better-sqlite3", "connection": {"filename": "$DIR/ghost.db"}},
		  "paths": {"contentPath": "$DIR/content"},
		  "logging": {"transports": ["stdout"]},
		  "security": {"staffDeviceVerification": false}
		}
	JSON
	ln -sf "$INSTALL/package.json" .
	NODE_ENV=production exec node "$INSTALL/index.js"
}

set_up() {
	cp -r "$INSTALL/content" .
	local setup=http://127.0.0.3:22368/ghost/api/admin/authentication/setup/
	ORIGIN=http://127.0.0.3:22368 ADDRESS=127.0.0.3 PORT=22368 start_ghost &
	await curl -f "$setup"
	curl -fsS -o /dev/null "$setup" --json \
		"{\"setup\": [{\"name\": \"Ada Lovelace\", \"email\": \"ada@example.com\",
		\"password\": \"$PASSWORD\", \"blogTitle\": \"Notes\"}]}"
}

serve() { start_ghost; }
revoke() { sqlite ghost.db 'delete from sessions'; }
writes() { sqlite ghost.db "select count(*) from posts where title = 'note'"; }
