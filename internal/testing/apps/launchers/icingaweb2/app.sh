# shellcheck shell=bash
# Icinga Web 2 with no modules, and with its accounts in MariaDB on a private socket.

install_app() { need_debian php-cli php-mysql mariadb-server-core mariadb-client-core icingaweb2; }

set_up() {
	local hash
	mkdir config
	printf '[global]\nconfig_resource = db\n[logging]\nlog = php\n' >config/config.ini
	printf '[db]\ntype = db\ndb = mysql\nhost = localhost\ndbname = icinga\nusername = root\npassword = ""\n' >config/resources.ini
	printf '[users]\nbackend = db\nresource = db\n' >config/authentication.ini
	printf '[Administrators]\nusers = ada\npermissions = "*"\n' >config/roles.ini
	create_mariadb
	start_mariadb
	hash=$(php -r 'echo password_hash(getenv("PASSWORD"), PASSWORD_BCRYPT);')
	in_mariadb "create database icinga; use icinga; source /usr/share/icingaweb2/schema/mysql.schema.sql;
		insert into icingaweb_user (name, active, password_hash) values ('ada', 1, '$hash')"
}

serve() {
	local public=/usr/share/icingaweb2/public
	start_mariadb
	mkdir -p sessions
	ICINGAWEB_CONFIGDIR=$DIR/config ICINGAWEB_STORAGEDIR=$DIR PHP_CLI_SERVER_WORKERS=3 exec php -q -d opcache.enable_cli=1 \
		-d session.save_path="$DIR/sessions" -d pdo_mysql.default_socket="$DIR/db.sock" \
		-S "$ADDRESS:$PORT" -t "$public" "$public/index.php"
}

revoke() {
	in_mariadb 'delete from icinga.icingaweb_rememberme'
	rm -f sessions/sess_*
}
