# shellcheck shell=bash
# WordPress, with MariaDB on a private socket. It takes SUBPATH.

install_app() {
	need_debian php-cli php-mysql php-xml mariadb-server-core mariadb-client-core wordpress \
		wordpress-theme-twentytwentythree
}

set_up() {
	copy_source /usr/share/wordpress
	cat >"$SHARED/www/wp-config.php" <<-'PHP'
		<?php
		define('DB_NAME', 'wp');
		define('DB_USER', 'root');
		define('DB_PASSWORD', '');
		define('DB_HOST', 'localhost:' . getenv('DIR') . '/db.sock');
		define('WP_HOME', getenv('ORIGIN') . getenv('SUBPATH'));
		define('WP_SITEURL', WP_HOME);
		define('DISABLE_WP_CRON', true);
		define('WP_HTTP_BLOCK_EXTERNAL', true);
		define('AUTOMATIC_UPDATER_DISABLED', true);
		$table_prefix = 'wp_';
		defined('ABSPATH') || define('ABSPATH', __DIR__ . '/');
		require_once ABSPATH . 'wp-settings.php';
	PHP
	create_mariadb
	start_mariadb
	in_mariadb 'create database wp'
	ORIGIN=http://127.0.0.1 php <<-'PHP'
		<?php
		define('WP_INSTALLING', true);
		function wp_new_blog_notification() {}
		$_SERVER['HTTP_HOST'] = '127.0.0.1';
		require getenv('SHARED') . '/www/wp-load.php';
		require ABSPATH . 'wp-admin/includes/upgrade.php';
		wp_install('Notes', 'ada', 'ada@example.test', false, '', getenv('PASSWORD'));
		update_option('show_avatars', 0);
	PHP
}

serve() {
	start_mariadb
	serve_php "$SHARED/www"
}

revoke() { in_mariadb "delete from wp.wp_usermeta where meta_key = 'session_tokens'"; }
writes() { in_mariadb "select count(*) from wp.wp_posts where post_title = 'note' and post_type = 'post'"; }
