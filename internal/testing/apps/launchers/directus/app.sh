# shellcheck shell=bash
# Directus on PostgreSQL. Its JWT cookie lasts only while the page keeps renewing it. TTL=seconds shortens it.

install_app() {
	from_conda_forge nodejs=22 postgresql
	# isolated-vm 6 ships its binary in the package, so nothing is built.
	echo '{"overrides":{"isolated-vm":"6.1.2"}}' >"$INSTALL/package.json"
	from_npm --legacy-peer-deps directus@11.16.1
}

# PostgreSQL does not run as root.
unprivileged=()
((EUID != 0)) || unprivileged=(unshare --map-user=65534 --map-group=65534)

in_postgres() { psql -qAt -h "$DIR" -U app postgres -c "$1"; }

start_postgres() {
	"${unprivileged[@]}" postgres -D pg -k "$DIR" -c listen_addresses= -c fsync=off &
	await in_postgres 'select 1'
}

# The directus command would look for updates first.
directus() {
	SECRET=$(random_hex) DB_CLIENT=pg DB_HOST=$DIR DB_PORT=5432 DB_DATABASE=postgres DB_USER=app DB_PASSWORD=unused \
		TELEMETRY=false LOG_LEVEL=warn PRESSURE_LIMITER_ENABLED=false NODE_COMPILE_CACHE=$SHARED/compiled \
		node "$INSTALL/node_modules/@directus/api/dist/cli/run.js" "$@"
}

set_up() {
	mkdir uploads extensions
	echo '{}' >package.json
	"${unprivileged[@]}" initdb -D pg -U app -A trust --no-sync >/dev/null
	start_postgres
	ADMIN_EMAIL=ada@example.com ADMIN_PASSWORD=$PASSWORD directus bootstrap
}

serve() {
	start_postgres
	HOST=$ADDRESS PUBLIC_URL=$ORIGIN SESSION_COOKIE_TTL=${TTL:-86400}s directus start
}

revoke() { in_postgres 'delete from directus_sessions'; }
writes() { in_postgres 'select count(*) from directus_dashboards'; }
