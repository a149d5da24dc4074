# shellcheck shell=bash
# PostfixAdmin on SQLite, with no mail server. Its token goes in the body.

install_app() {
	preseed 'postfixadmin postfixadmin/dbconfig-install boolean false'
	need_debian php-cli php-sqlite3 postfixadmin
}

set_up() {
	copy_source /usr/share/postfixadmin
	touch postfixadmin.db "$SHARED/www/dbconfig.inc.php"
	cat >"$SHARED/www/config.local.php" <<-'PHP'
		<?php
		$CONF = ['configured' => true, 'database_type' => 'sqlite', 'database_name' => getenv('DIR') . '/postfixadmin.db',
		  'encrypt' => 'php_crypt', 'emailcheck_resolve_domain' => 'NO', 'password_validation' => []] + $CONF;
	PHP
	php "$SHARED/www/public/upgrade.php"
	php "$SHARED/www/scripts/postfixadmin-cli.php" admin add ada@example.com --superadmin 1 --active 1 \
		--password "$PASSWORD" --password2 "$PASSWORD"
}

serve() { serve_php "$SHARED/www/public"; }
revoke() { rm -f sessions/sess_*; }
