# shellcheck shell=bash
# phpLDAPadmin, with OpenLDAP on a private socket. Its form is behind a link, and the user's name is a DN.

install_app() {
	preseed 'slapd slapd/no_configuration boolean true'
	preseed 'phpldapadmin phpldapadmin/reconfigure-webserver multiselect'
	need_debian php-cli slapd phpldapadmin
}

set_up() {
	copy_source /usr/share/phpldapadmin
	cat >"$SHARED/www/config/config.php" <<-'PHP'
		<?php
		$servers = new Datastore();
		$servers->newServer('ldap_pla');
		$servers->setValue('server', 'name', 'My LDAP Server');
		$servers->setValue('server', 'host', 'ldapi://' . rawurlencode(getenv('DIR') . '/ldap.sock'));
		$servers->setValue('server', 'port', 0);
		$servers->setValue('server', 'base', ['dc=example,dc=com']);
		$servers->setValue('login', 'auth_type', 'session');
		$servers->setValue('login', 'bind_id', 'cn=admin,dc=example,dc=com');
	PHP
	create_ldap core <<-'LDIF'
		dn: dc=example,dc=com
		objectClass: dcObject
		objectClass: organization
		o: Analytical Engines
		description: note
	LDIF
}

serve() {
	slapd -d stats -f slapd.conf -h "ldapi://${DIR//\//%2F}%2Fldap.sock" 2>slapd.log &
	await test -S ldap.sock
	serve_php "$SHARED/www/htdocs"
}

revoke() { rm -f sessions/sess_*; }
writes() { awk '/ MOD dn=/ { n++ } END { print int(n / 2) }' slapd.log; }
