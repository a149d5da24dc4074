# shellcheck shell=bash
# NagVis, under /nagvis/ as Debian serves it, with no monitoring system behind it.

install_app() {
	preseed 'nagvis nagvis/monitoring_system select other'
	need_debian curl:curl php-cli php-sqlite3 sqlite3 nagvis
}

set_up() {
	local defines=$SHARED/www/share/server/core/defines/global.php hash
	copy_source /usr/share/nagvis
	sed -i -E "s#'/(etc|var/cache)/nagvis/#getenv('DIR') . '/#" "$defines"
	# NagVis takes PHP 8.2's deprecation notices for fatal errors.
	sed -i 's/E_ALL/(E_ALL ^ E_DEPRECATED)/' "$defines"
	mkdir -p conf.d maps profiles var/tmpl/{cache,compile} "$SHARED/www/share/var"
	# The first sign-in creates the table of users.
	configure
	ln -s "$SHARED/www/share" nagvis
	php -d session.save_path="$DIR/var" -S "$ADDRESS:$PORT" &
	await curl -f "http://$ADDRESS:$PORT/nagvis/frontend/nagvis-js/index.php" -d '_username=admin&_password=admin'
	hash=$(php -r "require '$defines'; echo sha1(AUTH_PASSWORD_SALT . getenv('PASSWORD'));")
	# The trigger frees a new role's name, so that the write can be repeated.
	sqlite auth.db "update users set name = 'ada', password = '$hash' where name = 'admin';
		create trigger number after insert on roles begin update roles set name = name || roleId where name = 'note'; end"
	rm nagvis nagvis-conf*
}

configure() {
	cat >nagvis.ini.php <<-INI
		[paths]
		base="$SHARED/www/"
		htmlbase="/nagvis"
		cfg="$DIR/"
		mapcfg="$DIR/maps/"
		profiles="$DIR/profiles"
		var="$DIR/var/"
		[backend_live_1]
		backendtype="mklivestatus"
		socket="unix:$DIR/live"
	INI
}

serve() {
	configure
	SUBPATH=/nagvis serve_php "$SHARED/www/share"
}

revoke() { rm -f sessions/sess_*; }
writes() { sqlite auth.db "select count(*) from roles where name like 'note%'"; }
