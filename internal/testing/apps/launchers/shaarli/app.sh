# shellcheck shell=bash
# Shaarli, whose front page is public.

install_app() { need_debian php-cli shaarli; }

set_up() {
	mkdir -p data tmp cache pagecache
	copy_source /usr/share/shaarli
	sed -i "s#/usr/share/shaarli#$SHARED/www#" "$SHARED"/www/{index,init}.php
	sed -i "s#'/var/\(lib\|cache\)/shaarli#DIR . '#" "$SHARED/www/application/config/ConfigManager.php"
	# SERVER_NAME becomes the cookie's domain, and PHP's own server would give its address.
	cat >prepend.php <<-'PHP'
		<?php
		define('DIR', getenv('DIR'));
		$_SERVER['SERVER_NAME'] = parse_url(getenv('ORIGIN'), PHP_URL_HOST);
	PHP
	cat >data/config.json.php <<-JSON
		<?php /*
		{"credentials": {"login": "ada", "salt": "salt", "hash": "$(printf %s "${PASSWORD}adasalt" | sha1sum | cut -c1-40)"},
		 "general": {"title": "Notes"}, "updates": {"check_updates": false}}
		*/ ?>
	JSON
}

serve() { serve_php "$SHARED/www" -d auto_prepend_file="$DIR/prepend.php"; }

# The lasting cookie is made from the salt and the password's hash, so only a new salt ends it.
revoke() {
	local salt hash
	salt=$(random_hex)
	hash=$(printf %s "${PASSWORD}ada$salt" | sha1sum | cut -c1-40)
	sed -i -E "s/(\"salt\": \")[^\"]*/\1$salt/; s/(\"hash\": \")[^\"]*/\1$hash/" data/config.json.php
	rm -f sessions/sess_*
}
