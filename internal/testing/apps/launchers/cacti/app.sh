# shellcheck shell=bash
# Cacti, under /cacti/ as Debian serves it, with MariaDB on a private socket and no poller.

install_app() {
	preseed 'cacti cacti/dbconfig-install boolean false'
	preseed 'cacti cacti/webserver select None'
	need_debian php-cli mariadb-server-core mariadb-client-core cacti
}

set_up() {
	local hash
	copy_source /usr/share/cacti/site
	cat >"$SHARED/www/include/config.php" <<-'PHP'
		<?php
		[$database_type, $database_hostname, $database_port] = ['mysql', 'localhost', '3306'];
		[$database_default, $database_username, $database_password] = ['cacti', 'root', ''];
		[$url_path, $cacti_session_name, $poller_id] = ['/cacti/', 'Cacti', 1];
		$path_csrf_secret = getenv('DIR') . '/csrf-secret.php';
	PHP
	random_hex >csrf-secret.php
	create_mariadb
	start_mariadb
	hash=$(php -r 'echo password_hash(getenv("PASSWORD"), PASSWORD_BCRYPT);')
	in_mariadb "create database cacti; use cacti; source /usr/share/cacti/conf_templates/cacti.sql;
		update version set cacti = '$(<"$SHARED/www/include/cacti_version")';
		update user_auth set username = 'ada', password = '$hash', must_change_password = '' where id = 1"
	in_mariadb shutdown
	wait
}

serve() {
	start_mariadb
	SUBPATH=/cacti serve_php "$SHARED/www" -d pdo_mysql.default_socket="$DIR/db.sock"
}

revoke() {
	in_mariadb 'delete from cacti.user_auth_cache'
	rm -f sessions/sess_*
}
