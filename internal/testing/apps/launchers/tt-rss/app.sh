# shellcheck shell=bash
# Tiny Tiny RSS, with MariaDB on a private socket. Its pages are built with Dojo, and its token goes in the body.

install_app() {
	preseed 'tt-rss tt-rss/dbconfig-install boolean false'
	need_debian php-cli php-mysql mariadb-server-core mariadb-client-core tt-rss
}

set_up() {
	mkdir -p cache/{images,upload,export}
	copy_source /usr/share/tt-rss/www
	cat >"$SHARED/www/config.php" <<-'PHP'
		<?php
		error_reporting(E_ERROR); // the first definition of a constant wins, with a warning
		foreach (['DB_TYPE' => 'mysql', 'DB_HOST' => 'localhost', 'DB_PORT' => '', 'DB_USER' => 'root', 'DB_PASS' => '',
		  'DB_NAME' => 'rss', 'SELF_URL_PATH' => getenv('ORIGIN') . '/tt-rss/', 'CHECK_FOR_UPDATES' => false,
		  'LOCK_DIRECTORY' => getenv('DIR'), 'CACHE_DIR' => getenv('DIR') . '/cache'] as $name => $value) define($name, $value);
	PHP
	grep '^\s*define' /etc/tt-rss/config.php >>"$SHARED/www/config.php"
	create_mariadb
	start_mariadb
	in_mariadb "create database rss; use rss; source /usr/share/tt-rss/schema/ttrss_schema_mysql.sql;
		update ttrss_users set login = 'ada', pwd_hash = concat('SHA1:', sha1('$PASSWORD'))"
	in_mariadb shutdown
	wait
}

# It would refuse to run as root.
serve() {
	start_mariadb
	SUBPATH=/tt-rss serve_php "$SHARED/www" -d pdo_mysql.default_socket="$DIR/db.sock" -d disable_functions=posix_getuid
}

revoke() { in_mariadb 'delete from rss.ttrss_sessions'; }
