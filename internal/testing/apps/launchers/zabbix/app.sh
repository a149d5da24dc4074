# shellcheck shell=bash
# Zabbix's front end, with MariaDB on a private socket. The server's package is needed only for its schema.

install_app() {
	need_debian php-cli php-mysql mariadb-server-core mariadb-client-core zabbix-frontend-php zabbix-server-mysql
}

set_up() {
	local hash
	copy_source /usr/share/zabbix
	sed -i "s#'/etc/zabbix/zabbix.conf.php'#'$SHARED/zabbix.conf.php'#" "$SHARED/www/include/classes/core/CConfigFile.php"
	cat >"$SHARED/zabbix.conf.php" <<-'PHP'
		<?php
		$DB = ['TYPE' => 'MYSQL', 'SERVER' => 'localhost', 'DATABASE' => 'zabbix', 'USER' => 'root', 'PASSWORD' => '',
		  'DOUBLE_IEEE754' => true];
	PHP
	create_mariadb
	start_mariadb
	zcat /usr/share/zabbix-server-mysql/{schema,images,data}.sql.gz >load.sql
	hash=$(php -r 'echo password_hash(getenv("PASSWORD"), PASSWORD_BCRYPT);')
	in_mariadb "create database zabbix character set utf8mb4 collate utf8mb4_bin; use zabbix; source load.sql;
		update users set username = 'ada', passwd = '$hash' where userid = 1"
	rm load.sql
	in_mariadb shutdown
	wait
}

serve() {
	start_mariadb
	serve_php "$SHARED/www" -d mysqli.default_socket="$DIR/db.sock" -d post_max_size=16M -d max_execution_time=300 \
		-d max_input_time=300
}

revoke() { in_mariadb 'delete from zabbix.sessions'; }
