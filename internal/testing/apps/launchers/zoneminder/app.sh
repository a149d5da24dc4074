# shellcheck shell=bash
# ZoneMinder's console, under /zm/ as Debian serves it, with its sign-in on and no cameras. Its token goes in the body.

# The package is only unpacked, since installing it would bring a system logger and the capture daemons.
install_app() {
	need_debian php-cli php-apcu php-gd php-intl php-mysql mariadb-server-core mariadb-client-core
	say "unpacking zoneminder from Debian into .tools"
	(cd "$INSTALL" && apt-get download -qq zoneminder && dpkg-deb -x zoneminder_*.deb root && rm zoneminder_*.deb)
}

set_up() {
	local hash source=$INSTALL/root/usr/share/zoneminder
	copy_source "$source/www"
	sed -i -E "s#'/(etc/zm|tmp/zm|var/cache/zoneminder)#getenv('DIR') . &#" "$SHARED/www/includes/config.php"
	mkdir -p etc tmp/zm var/cache/zoneminder
	cp -r "$INSTALL/root/etc/zm" etc
	create_mariadb
	start_mariadb
	sed "s|/usr/share/zoneminder|$source|" "$source/db/zm_create.sql" >schema.sql
	hash=$(php -r 'echo password_hash(getenv("PASSWORD"), PASSWORD_BCRYPT);')
	in_mariadb "source schema.sql"
	in_mariadb "use zm; update Users set Username = 'ada', Password = '$hash';
		update Config set Value = '1' where Name = 'ZM_OPT_USE_AUTH';
		update Config set Value = '0' where Name in ('ZM_SHOW_PRIVACY', 'ZM_CHECK_FOR_UPDATES');
		insert into \`Groups\` (Name) values ('Analytical Engines')"
	in_mariadb shutdown
	wait
}

serve() {
	cat >etc/zm/conf.d/99-local.conf <<-CONF
		ZM_DB_USER=root
		ZM_DB_PASS=
		ZM_PATH_WEB=$DIR/zm
		ZM_PATH_LOGS=$DIR
		ZM_DIR_EVENTS=$DIR
	CONF
	cp -as "$SHARED/www" zm
	ln -s "$DIR/var/cache/zoneminder" zm/cache
	start_mariadb
	SUBPATH=/zm serve_php "$DIR/zm" -d pdo_mysql.default_socket="$DIR/db.sock" -d date.timezone=UTC
}

revoke() {
	in_mariadb 'delete from zm.Sessions'
	rm -f sessions/sess_*
}
