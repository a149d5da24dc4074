# shellcheck shell=bash
# Prefect's server. Its page asks only for a password, stores it, and sends it as Basic credentials.
# PREFIX=admin: goes before the password, which gives it the form that the manual shows.

install_app() {
	need_debian sqlite3
	from_conda_forge prefect=3.6.23 sqlalchemy=2.0 greenlet
}

set_up() { prefect server database upgrade -y; }

serve() {
	PREFECT_SERVER_API_AUTH_STRING=${PREFIX-}$PASSWORD PREFECT_SERVER_ANALYTICS_ENABLED=false \
		PREFECT_UI_API_URL=$ORIGIN/api PREFECT_UI_STATIC_DIRECTORY=$DIR/ui \
		exec prefect server start --no-services --host "$ADDRESS" --port "$PORT"
}

writes() { sqlite .prefect/prefect.db 'select count(*) from artifact'; }
