# shellcheck shell=bash
# Adminer, with MariaDB on a private socket. It takes SUBPATH.

install_app() { need_debian php-cli php-mysql mariadb-server-core mariadb-client-core adminer; }

set_up() {
	mkdir "$SHARED/www" tmp
	cp -L /usr/share/adminer/adminer.php "$SHARED/www/index.php"
	create_mariadb
	start_mariadb
	in_mariadb "create database ada_notes; grant all on ada_notes.* to ada@localhost identified by '$PASSWORD'"
}

serve() {
	start_mariadb
	serve_php "$SHARED/www" -d mysqli.default_socket="$DIR/db.sock" -d sys_temp_dir="$DIR/tmp"
}

revoke() { rm -f sessions/sess_* tmp/adminer.key; }
