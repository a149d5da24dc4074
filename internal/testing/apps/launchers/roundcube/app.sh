# shellcheck shell=bash
# Roundcube on SQLite, before a Dovecot that has one mailbox. It must run as root, which Dovecot needs.

install_app() {
	preseed 'roundcube-core roundcube/dbconfig-install boolean false'
	need_debian php-cli sqlite3 roundcube-sqlite3 roundcube-core dovecot-imapd
}

set_up() {
	copy_source /var/lib/roundcube
	sed -i "s#'/var/lib/roundcube/'#'$SHARED/www/'#" "$SHARED/www/program/include/iniset.php"
	cat >"$SHARED/www/config/config.inc.php" <<-'PHP'
		<?php
		$config = ['db_dsnw' => 'sqlite:///' . getenv('DIR') . '/roundcube.db', 'imap_host' => '127.0.0.3:' . getenv('PORT'),
		  'des_key' => str_repeat('test', 6), 'temp_dir' => getenv('DIR'), 'log_dir' => getenv('DIR'), 'plugins' => []];
	PHP
	sqlite roundcube.db </usr/share/roundcube/SQL/sqlite.initial.sql
}

serve() {
	chmod 711 .
	install -d -o nobody mail
	echo "ada:{PLAIN}$PASSWORD" >users
	cat >dovecot.conf <<-CONF
		base_dir = $DIR/run
		state_dir = $DIR/state
		log_path = $DIR/dovecot.log
		protocols = imap
		listen = 127.0.0.3
		ssl = no
		disable_plaintext_auth = no
		mail_location = maildir:$DIR/mail
		passdb {
		  driver = passwd-file
		  args = $DIR/users
		}
		userdb {
		  driver = static
		  args = uid=nobody gid=nogroup
		}
		service imap-login {
		  inet_listener imap {
		    port = $PORT
		  }
		}
	CONF
	dovecot -F -c dovecot.conf &
	await test -S run/auth-client
	serve_php "$SHARED/www"
}

revoke() { sqlite roundcube.db 'delete from session'; }
writes() { sqlite roundcube.db 'select count(*) from contactgroups'; }
