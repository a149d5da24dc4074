# shellcheck shell=bash
# PouchDB Server with Fauxton, CouchDB's dashboard. It answers a stranger's /_session with status 200.

install_app() { from_npm pouchdb-server@4.2.0; }

serve() {
	echo "{\"admins\": {\"ada\": \"$PASSWORD\"}}" >config.json
	exec pouchdb-server --in-memory --host "$ADDRESS" --port "$PORT"
}
