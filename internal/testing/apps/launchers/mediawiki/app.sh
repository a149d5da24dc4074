# shellcheck shell=bash
# MediaWiki on SQLite, as a public wiki with its default settings. It takes SUBPATH.

install_app() { need_debian php-cli php-sqlite3 php-intl php-mbstring php-xml mediawiki; }

set_up() {
	cp -r /usr/share/mediawiki "$SHARED/www"
	rm -f "$SHARED/www/LocalSettings.php"
	mkdir data
	php "$SHARED/www/maintenance/install.php" --dbtype sqlite --dbpath "$DIR/data" --dbname wiki \
		--confpath "$SHARED/www" --server http://localhost --scriptpath '' --pass "$PASSWORD" Notes ada
	sed -i "s|\"$DIR/data|getenv('DIR') . \"/data|" "$SHARED/www/LocalSettings.php"
	cat >>"$SHARED/www/LocalSettings.php" <<-'PHP'
		$wgServer = getenv('ORIGIN');
		$wgScriptPath = $wgResourceBasePath = getenv('SUBPATH');
		$wgPingback = $wgEnableEmail = $wgUseInstantCommons = false;
		$wgCacheDirectory = "$wgSQLiteDataDir/cache";
	PHP
	ORIGIN=http://localhost php "$SHARED/www/maintenance/rebuildLocalisationCache.php" --lang en
}

serve() { serve_php "$SHARED/www"; }
revoke() { php "$SHARED/www/maintenance/invalidateUserSessions.php" --user ada; }
