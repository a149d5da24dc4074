# shellcheck shell=bash
# phpMyAdmin, with MariaDB on a private socket. It takes SUBPATH.

install_app() {
	need_debian php-cli php-mysql mariadb-server-core mariadb-client-core
	preseed 'phpmyadmin phpmyadmin/dbconfig-install boolean false'
	need_debian phpmyadmin
}

set_up() {
	copy_source /usr/share/phpmyadmin
	sed -i "s#'/\(etc\|var/lib\)/phpmyadmin#getenv('DIR') . '#" "$SHARED/www/libraries/vendor_config.php"
	mkdir tmp
	cat >config.inc.php <<-'PHP'
		<?php
		$cfg['blowfish_secret'] = str_repeat('test', 8);
		$cfg['Servers'][1] = ['auth_type' => 'cookie', 'host' => 'localhost', 'socket' => getenv('DIR') . '/db.sock'];
		$cfg['VersionCheck'] = false;
		$cfg['SendErrorReports'] = 'never';
	PHP
	create_mariadb
	start_mariadb
	in_mariadb "create database ada_notes; grant all on ada_notes.* to ada@localhost identified by '$PASSWORD'"
}

serve() {
	start_mariadb
	serve_php "$SHARED/www"
}

revoke() { rm -f sessions/sess_*; }
