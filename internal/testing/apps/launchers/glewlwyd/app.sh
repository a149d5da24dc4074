# shellcheck shell=bash
# Glewlwyd's profile page, a React app that signs in on another page. One cookie can hold several accounts.

install_app() {
	preseed 'glewlwyd glewlwyd/config_type select No configuration'
	need_debian sqlite3 glewlwyd
}

serve() {
	sed '/^port\|^external_url\|^log_mode\|^@include/d' /usr/share/glewlwyd/templates/glewlwyd-debian.conf.properties >conf
	cat >>conf <<-CONF

		port = $PORT
		bind_address = "$ADDRESS"
		external_url = "$ORIGIN"
		log_mode = "console"
		static_files_path = "$SHARED/www/"
		database = { type = "sqlite3"; path = "$DIR/glewlwyd.db" }
	CONF
	exec glewlwyd --config-file=conf
}

set_up() {
	local api=http://127.0.0.3:24593/api
	copy_source /usr/share/glewlwyd/webapp
	rm -r "$SHARED/www/config.json"
	cp /usr/share/glewlwyd/templates/config.json "$SHARED/www"
	sqlite glewlwyd.db </usr/share/dbconfig-common/data/glewlwyd/install/sqlite3
	ADDRESS=127.0.0.3 PORT=24593 ORIGIN=${api%/api} serve &
	await curl -f -c jar "$api/auth/" --json '{"username": "admin", "password": "password"}'
	curl -fsS -b jar "$api/user/" --json "{\"username\": \"ada\", \"name\": \"Ada Lovelace\", \"password\": \"$PASSWORD\",
		\"scope\": [\"g_profile\"], \"enabled\": true}"
}

revoke() { sqlite glewlwyd.db 'update g_user_session set gus_enabled = 0'; }
