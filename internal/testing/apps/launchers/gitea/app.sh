# shellcheck shell=bash
# Gitea on SQLite. TTL=seconds shortens the session.

install_app() {
	need_debian git:git
	from_conda_forge gitea=1.25 sqlite
}

configure() {
	export GITEA_WORK_DIR=$DIR
	cat >app.ini <<-INI
		RUN_MODE = prod
		RUN_USER = $(id -un)
		I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
		[server]
		HTTP_ADDR = ${ADDRESS-}
		HTTP_PORT = ${PORT-}
		ROOT_URL = ${ORIGIN-http://localhost}/
		DISABLE_SSH = true
		OFFLINE_MODE = true
		[database]
		DB_TYPE = sqlite3
		PATH = $DIR/gitea.db
		[security]
		INSTALL_LOCK = true
		[service]
		DISABLE_REGISTRATION = true
		[session]
		PROVIDER = db
		SESSION_LIFE_TIME = ${TTL:-86400}
		GC_INTERVAL_TIME = ${TTL:-86400}
		[cron.update_checker]
		ENABLED = false
		[log]
		LEVEL = Warn
	INI
}

set_up() {
	configure
	gitea -c "$DIR/app.ini" migrate
	gitea -c "$DIR/app.ini" admin user create --username ada --email ada@example.test --password "$PASSWORD" \
		--must-change-password=false
}

serve() {
	configure
	exec gitea -c "$DIR/app.ini" web
}

revoke() { sqlite gitea.db 'delete from session; delete from auth_token'; }
writes() { sqlite gitea.db 'select count(*) from project'; }
