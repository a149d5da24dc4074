# shellcheck shell=bash
# Apache Superset on SQLite. Its session is a signed cookie.

install_app() {
	need_debian sqlite3
	from_conda_forge superset=4.1 'flask-limiter<3.13' 'marshmallow<4' 'setuptools<80' 'wtforms<3'
}

export FLASK_APP=superset

set_up() {
	export SUPERSET_SECRET_KEY=only-for-setting-up
	superset db upgrade
	superset fab create-admin --username ada --firstname Ada --lastname Lovelace --email ada@example.test \
		--password "$PASSWORD"
	superset init
}

# Each start has a new key, which ends the sessions.
serve() { SUPERSET_SECRET_KEY=$(random_hex) exec superset run --with-threads -h "$ADDRESS" -p "$PORT"; }
writes() { sqlite .superset/superset.db 'select count(*) from dashboards'; }
