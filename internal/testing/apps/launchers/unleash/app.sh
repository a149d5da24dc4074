# shellcheck shell=bash
# Unleash on PostgreSQL: a React app with its sessions in the database.

install_app() {
	from_conda_forge postgresql=17
	from_npm unleash-server@8.2.0
}

# PostgreSQL does not run as root.
unprivileged=()
((EUID != 0)) || unprivileged=(unshare --map-user=65534 --map-group=65534)

in_postgres() { psql -qAt -h "$DIR" -U app postgres -c "$1"; }

set_up() { "${unprivileged[@]}" initdb -D pg -U app -A trust --no-sync >/dev/null; }

serve() {
	"${unprivileged[@]}" postgres -D pg -k "$DIR" -c listen_addresses= -c fsync=off &
	await in_postgres 'select 1'
	run_node server.mjs
}

revoke() { in_postgres 'delete from unleash_session'; }
