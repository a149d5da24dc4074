# shellcheck shell=bash
# LDAP Account Manager, under /lam/ as Debian serves it, with OpenLDAP on a private socket. The user is chosen from a
# list, and its token goes in the body.

install_app() {
	preseed 'slapd slapd/no_configuration boolean true'
	preseed 'ldap-account-manager ldap-account-manager/config-webserver multiselect'
	need_debian php-cli slapd ldap-account-manager
}

set_up() {
	copy_source /usr/share/ldap-account-manager
	sed 's/cn=Manager/cn=ada/; s/dc=my-domain/dc=example/' "$SHARED/www/config/unix.sample.conf" >lam.conf
	create_ldap core cosine nis inetorgperson <<-'LDIF'
		dn: dc=example,dc=com
		objectClass: domain

		dn: ou=People,dc=example,dc=com
		objectClass: organizationalUnit

		dn: ou=group,dc=example,dc=com
		objectClass: organizationalUnit

		dn: cn=engineers,ou=group,dc=example,dc=com
		objectClass: posixGroup
		gidNumber: 10000
		description: Analytical Engines
	LDIF
}

serve() {
	local server=ldapi://${DIR//\//%2F}%2Fldap.sock
	slapd -d none -f slapd.conf -h "$server" &
	# The app keeps its settings and sessions beside its source.
	cp -a "$SHARED/www" lam
	sed "s|^ServerURL:.*|ServerURL: $server|" lam.conf >lam/config/lam.conf
	await test -S ldap.sock
	SUBPATH=/lam serve_php "$DIR/lam"
}

revoke() { rm -f lam/sess/sess_*; }
